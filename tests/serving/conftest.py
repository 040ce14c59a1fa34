import numpy as np
import pandas as pd
import pytest

from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe
from ensembench.config.metrics import MetricSettings, choose_metric
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.containers import write_table
from ensembench.data.prepare import prepare
from ensembench.ensembles.combine import run_ensemble
from ensembench.metrics.compute import summarise_target
from ensembench.models.fit_split import run_model
from ensembench.serving.export import as_estimator
from ensembench.serving.final import Scored, finalise
from ensembench.splits.make import make_splits


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def houses():
    """`price` rests on `size`, on a `colour` of red and on the word "view", and on nothing else."""

    def make(rows=300, seed=0):
        rng = np.random.default_rng(seed)
        words = ["quiet", "bright", "near", "school", "garden", "old", "roof", "street", "park", "shops"]
        has_view = rng.random(rows) < 0.3
        frame = pd.DataFrame(
            {
                "house_id": [f"H{seed}-{number:05}" for number in range(rows)],
                "size": rng.normal(100, 20, rows).round(1),
                "noise": rng.normal(size=rows).round(3),
                "colour": rng.choice(["red", "green", "blue"], rows),
                "built": pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(9000, size=rows), "D"),
                "advert": [" ".join([*rng.choice(words, 7), "view" if own else "yard"]) for own in has_view],
            }
        )
        price = 2 * frame["size"] + 60 * (frame.colour == "red") + 90 * has_view + rng.normal(0, 3, rows)
        return frame.assign(y=price.round(1))

    return make


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """A final model of the column `y`, from a study in this process."""

    def fitted(frame, *kinds, ensemble=None, costs=None, text=None, **model_settings):
        folder = tmp_path_factory.mktemp("table")
        write_table(frame, folder / "table.parquet")
        prepared = prepare(
            TableSettings(source=str(folder / "table.parquet"), target="y", text=text), 0, folder
        )
        table = prepared.table
        metric = choose_metric(MetricSettings(costs=costs), summarise_target(table))
        splits, models = make_splits(table, SplitSettings(folds=2, repeats=1), 0), []
        for kind in kinds:
            recipe = make_recipe(ModelSettings(kind=kind, **model_settings), table.task)
            models.append(Scored(kind, recipe, [run_model(recipe, table, own, False)[0] for own in splits]))
        if ensemble:
            recipe = make_ensemble_recipe(EnsembleSettings(kind=ensemble), table.task, metric, None)
            outcomes = [
                run_ensemble(recipe, {own.name: own.outcomes[at] for own in models}, table, split, False)
                for at, split in enumerate(splits)
            ]
            models = [Scored(ensemble, recipe, outcomes, tuple(models))]
        return as_estimator(finalise(models[0], table, splits, metric, 0), table, prepared.schema, "# Card\n")

    return fitted


@pytest.fixture(scope="session")
def vote(serve, houses):
    return serve(houses(), "linear", "lightgbm", ensemble="soft_vote")
