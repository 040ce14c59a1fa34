"""From a final model to what the user gets: an estimator, and its files."""

import gzip
import pickle
import platform
from pathlib import Path

from ensembench.data.schema import Schema
from ensembench.data.table import Table
from ensembench.errors import UserError
from ensembench.report.card import requirements_section
from ensembench.serving.explain import make_background
from ensembench.serving.final import FinalModel
from ensembench.serving.model import Classifier, Model, Regressor
from ensembench.serving.outputs import companions, writing
from ensembench.serving.portable import Bundle, bundle


def as_estimator(final: FinalModel, table: Table, schema: Schema, card: str) -> Model:
    background = make_background(table.columns[: len(table.target) - table.fixed_test_rows])
    if not table.classes:
        return Regressor(final, schema, (), card, background)
    model = Classifier(final, schema, table.classes, card, background)
    sample = final.predict(table.columns[:1])
    model.gives_probabilities, model.gives_scores = sample.probabilistic, sample.scores is not None
    return model


def write_model(model: Model, path: Path) -> None:
    """Write the model and, beside a file, its card and its requirements. The card is inside it too."""
    packed = bundle(model)
    requirements = [f"{name}=={number}" for name, number in packed.requirements().items()]
    if packed.has_bytecode:
        python = ".".join(platform.python_version_tuple()[:2])
        requirements.insert(
            0, f"# Python {python} only, since the model holds a lambda or a notebook's class."
        )
    model.card += requirements_section(requirements, packed.users_modules)
    packed = packed.holding(model)
    _try_out(packed)
    # `joblib.load` reads any gzipped pickle.
    with writing(path) as file, gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as zipped:
        pickle.dump(packed, zipped, protocol=5)
    for beside, text in zip(companions(path), (model.card, "\n".join(requirements) + "\n"), strict=False):
        with writing(beside) as file:
            file.write(text.encode())


def _try_out(packed: Bundle) -> None:
    """A user's code may rest on something that the file does not carry. Better to learn that now."""
    try:
        loaded = packed.load()
        loaded.predict_columns(loaded.background.rows)
    except Exception as error:
        raise UserError(
            f"The model does not work from its own file: {type(error).__name__}: {error}. "
            "A module of your own must import what it needs by name, and keep its data in the estimator."
        ) from error
