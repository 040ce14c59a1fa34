import numpy as np
import pandas as pd

from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.prepare import prepare
from ensembench.splits.make import make_splits


def test_twins_with_different_labels_do_not_give_each_others_label_away(lab, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.repeat(rng.normal(size=(150, 3)).round(3), 4, axis=0), columns=list("abc"))
    frame.assign(y=rng.choice(["no", "yes"], len(frame))).to_csv(tmp_path / "t.csv", index=False)
    table = prepare(TableSettings(source=str(tmp_path / "t.csv"), target="y"), 0, tmp_path).table
    hits = []
    for split in make_splits(table, SplitSettings(), 0):
        assert not set(split.test // 4) & set(split.train // 4)
        hits.append(
            np.mean(lab.fit(table, split, "tree").predictions["test"].point == table.target[split.test])
        )
    assert 0.44 < np.mean(hits) < 0.56
