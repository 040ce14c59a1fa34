"""From a stored fit on all rows to a model for the user, with its card."""

import gzip
import pickle
import platform
from importlib.metadata import version
from pathlib import Path

from ensembench.data.schema import Schema
from ensembench.models.member import Member
from ensembench.pipeline.dataset import DatasetPlan
from ensembench.pipeline.stored import load_table
from ensembench.report.card import model_card
from ensembench.scoring.evaluation import Evaluation
from ensembench.serving.explain import make_background
from ensembench.serving.final import unpack
from ensembench.serving.model import Classifier, Model, Regressor
from ensembench.serving.outputs import companions, writing
from ensembench.serving.portable import bundle
from ensembench.store import archive
from ensembench.store.outcomes import Pickled


def load_model(stored: Pickled, dataset: DatasetPlan, name: str) -> Model:
    contender = dataset.roster.contenders[name]
    final, table = unpack(stored)[contender.position], load_table(dataset.data.table)
    scored = dataset.evaluation.output
    columns = tuple(dict.fromkeys(feature.column for feature in table.features))
    recipe = final.fitted.recipe.params if isinstance(final, Member) else {"members": ", ".join(final.names)}
    card = model_card(
        name,
        dataset.name,
        archive.load(Path(scored), Evaluation) if archive.exists(scored) else None,
        {
            "Kind": contender.kind,
            "Settings": ", ".join(f"{key} = {value}" for key, value in recipe.items()) or "the defaults",
            "Predicts": f"{table.target_name} ({', '.join(table.classes) or 'a number'})",
            "From": ", ".join(columns),
            "Rows learnt from": f"{final.rows_learnt:,} of {len(table.target) - table.fixed_test_rows:,}",
            "Seed": str(dataset.study.seed),
            **{f"sha256 of {file}": sha for file, sha in dataset.manifest.checksums.items()},
            "Python": platform.python_version(),
            "ensembench": version("ensembench"),
            **{
                library: number
                for library, number in sorted(dataset.versions.items())
                if library != "matplotlib"
            },
        },
    )
    schema = archive.load(dataset.data.table, Schema, "schema")
    if table.task == "regression":
        return Regressor(final, schema, (), card, make_background(table.columns))
    model = Classifier(final, schema, table.classes, card, make_background(table.columns))
    sample = final.predict(table.columns[:1])
    model.gives_probabilities, model.gives_scores = sample.probabilistic, sample.scores is not None
    return model


def write_model(model: Model, path: Path) -> None:
    """Write the model and, beside a file, its card and its requirements. The card is inside it too."""
    packed = bundle(model)
    # `joblib.load` reads any gzipped pickle.
    with writing(path) as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as zipped:
        pickle.dump(packed, zipped, protocol=5)
    python = ".".join(platform.python_version_tuple()[:2])
    listed = (
        f"# It holds a lambda or a notebook's class, so it needs Python {python}.\n" * packed.has_bytecode
    )
    listed += "".join(f"{name}=={number}\n" for name, number in packed.requirements().items())
    for beside, text in zip(companions(path), (model.card, listed), strict=False):
        with writing(beside) as file:
            file.write(text.encode())
