"""From a stored fit on all rows to a model for the user, with its card."""

import gzip
import platform
from importlib.metadata import version
from pathlib import Path

import cloudpickle

from ensembench.data.schema import Schema
from ensembench.models.member import Member
from ensembench.pipeline.dataset import DatasetPlan
from ensembench.pipeline.stored import load_table
from ensembench.report.card import model_card
from ensembench.scoring.evaluation import Evaluation
from ensembench.serving.final import unpack
from ensembench.serving.model import Classifier, Model, Regressor
from ensembench.store import archive
from ensembench.store.files import write_bytes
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
        return Regressor(final, schema, columns, (), card)
    model = Classifier(final, schema, columns, table.classes, card)
    model.gives_probabilities = final.predict(table.columns[:1]).probabilistic
    return model


def write_model(model: Model, path: Path) -> Path:
    """Returns the card's path. The card is also inside the file, as `card`."""
    # `joblib.load` reads any gzipped pickle.
    write_bytes(path, gzip.compress(cloudpickle.dumps(model), compresslevel=1, mtime=0))
    card = path.with_name(f"{path.name}.md")
    write_bytes(card, model.card.encode())
    return card
