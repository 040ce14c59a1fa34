"""The MNIST study as a careful script (`script`), the same under `intelex`, or as the usual `notebook`."""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

folder, style = Path(sys.argv[1]), sys.argv[2]
if style == "intelex":
    from sklearnex import patch_sklearn

    patch_sklearn()

from scipy.special import softmax  # noqa: E402
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier, VotingClassifier  # noqa: E402
from sklearn.model_selection import train_test_split  # noqa: E402
from sklearn.svm import SVC  # noqa: E402


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        np.frombuffer(
            gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=offset
        )
        for name, offset in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return images.reshape(len(labels), -1).astype(np.float32) / 255, labels.astype(int)


X, y = read("train")
X_test, y_test = read("t10k")
X_train, X_valid, y_train, y_valid = train_test_split(X, y, test_size=10_000, stratify=y, random_state=42)
members = {
    "random_forest": RandomForestClassifier(n_jobs=2, random_state=42),
    "extra_trees": ExtraTreesClassifier(n_jobs=2, random_state=42),
    "svm": SVC(probability=True, random_state=42) if style == "notebook" else SVC(cache_size=1000),
}
valid_labels, test_outputs = [], []
for name, member in members.items():
    member.fit(X_train, y_train)
    valid_labels.append(member.predict(X_valid))
    if name == "svm" and style != "notebook":
        test_outputs.append(softmax(member.decision_function(X_test), axis=1))
    else:
        test_outputs.append(member.predict_proba(X_test))
predictions = {name: output.argmax(axis=1) for name, output in zip(members, test_outputs, strict=True)}
test_labels = np.column_stack(list(predictions.values()))
if style == "notebook":
    for voting in ("hard", "soft"):
        vote = VotingClassifier(list(members.items()), voting=voting).fit(X_train, y_train)
        predictions[f"{voting}_vote"] = vote.predict(X_test)
else:
    predictions["hard_vote"] = np.eye(10)[test_labels].sum(axis=1).argmax(axis=1)
    predictions["soft_vote"] = np.mean(test_outputs, axis=0).argmax(axis=1)
blender = RandomForestClassifier(500, oob_score=True, n_jobs=2, random_state=42)
predictions["stacking"] = blender.fit(np.column_stack(valid_labels), y_valid).predict(test_labels)
scores = {name: float(np.mean(labels == y_test)) for name, labels in predictions.items()}
Path("scores.json").write_text(json.dumps(scores))
