"""Seconds of each reader, kind, ensemble, analysis and figure: python benchmarks/parts.py [CASE ...]

One process, one thread, and one split of 64% training, 16% validation and 20% test rows.
"""

import gc
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cases import CASES, Case
from harness import fresh_folder
from threadpoolctl import threadpool_limits

from ensembench.config.base import ANALYSES, BASELINE
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import EnsembleSettings, make_ensemble_recipe
from ensembench.config.kinds import model_kind
from ensembench.config.models import ModelSettings
from ensembench.config.recipes import make_recipe
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.prepare import prepare
from ensembench.data.table import Table
from ensembench.ensembles.combine import run_ensemble
from ensembench.features.encoder import learn_encoder
from ensembench.models.fit_split import run_model
from ensembench.report.figures import style
from ensembench.report.figures.draw import CHARTS
from ensembench.report.pages import render
from ensembench.report.provenance import Provenance
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits.make import make_splits
from ensembench.store.outcomes import Outcome

WORKBOOK_UP_TO_ROWS = 100_000
"""Writing a larger one takes minutes."""


def write_arff(frame: pd.DataFrame, path: Path) -> None:
    kinds = {name: "numeric" if cells.dtype.kind == "f" else "string" for name, cells in frame.items()}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"@relation table\n{header}@data\n{frame.to_csv(index=False, header=False)}")


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "arff": write_arff,
    "npz": lambda frame, path: np.savez(path, x=frame.iloc[:, :-1], y=np.array(frame.y.tolist())),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv.gz": lambda frame, path: frame.to_csv(
        path, index=False, compression={"method": "gzip", "compresslevel": 1}
    ),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
}


class Timings:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    def of(self, part: str, work: Callable[..., Any], *arguments: Any) -> Any:
        began = time.perf_counter()
        result = work(*arguments)
        self.seconds[part] += time.perf_counter() - began
        return result


def read_each(frame: pd.DataFrame, timings: Timings) -> Table:
    folder = fresh_folder("parts")
    for suffix, write in WRITERS.items():
        if suffix != "xlsx" or len(frame) <= WORKBOOK_UP_TO_ROWS:
            write(frame, path := folder / f"table.{suffix}")
            settings = TableSettings(source=str(path), target="y")
            table = timings.of(f"read {suffix}", prepare, settings, 0, folder).table
    return table


def run_trial(case: Case, table: Table, timings: Timings) -> DatasetResults:
    def entry(
        name: str, kind: str, role: str, outcome: Outcome, members: tuple[str, ...] = ()
    ) -> ModelResults:
        return ModelResults(
            name, kind, role, (outcome,), (outcome.fit_seconds,), (outcome.predict_seconds,), members
        )

    metric = "accuracy" if table.classes else "rmse"
    splits = timings.of("split", make_splits, table, SplitSettings(test=0.2), 0)
    for encoding in ("native", "scaled"):
        values = table.values[splits[0].train]
        encoder = timings.of(f"encode {encoding}", learn_encoder, values, table.levels, encoding, True)
        timings.of(f"encode {encoding}", encoder.transform, table.values)
    entries, recipes = [], {}
    for name, settings in ({BASELINE: {"kind": BASELINE}} | case.models()).items():
        recipe = recipes[name] = make_recipe(ModelSettings(**settings), table.task)
        role = BASELINE if name == BASELINE else "single" if model_kind(recipe.kind).single else "learner"
        (outcome,) = timings.of(recipe.kind, run_model, recipe, table, splits[0], True)
        entries.append(entry(name, recipe.kind, role, outcome))
    members, outcomes = zip(*((own.name, own.outcomes[0]) for own in entries[1:]), strict=True)
    for kind, traits in ENSEMBLE_KINDS.items():
        if table.classes or traits.regression:
            mix = make_ensemble_recipe(EnsembleSettings(kind=kind), table.task, metric, None)
            outcome = timings.of(kind, run_ensemble, mix, outcomes, table, splits[0], True)
            entries.append(entry(kind, kind, "combiner", outcome, members))
    analyses = {}
    for name in ANALYSES:
        analyse = import_module(f"ensembench.models.analyses.{name}").analyse
        analyses[name] = {
            "lightgbm": timings.of(name, analyse, recipes["lightgbm"], table, splits, metric, None)[0]
        }
    ordered = tuple(sorted(entries, key=lambda own: own.name))
    return DatasetResults("table", "", table, splits, metric, None, 0, ordered, analyses=analyses)


def time_parts(case: Case) -> dict[str, float]:
    timings = Timings()
    trial = run_trial(case, read_each(case.frame(), timings), timings)
    evaluation, figures = timings.of("evaluate", evaluate, trial), []
    with style.styled():
        for describe in CHARTS:
            for chart in describe(evaluation):
                figures.append(timings.of(f"figure {describe.__name__}", style.finish, chart, len(figures)))
    timings.of(
        "pages", partial(render, Provenance("study", "", 0, "", {}, {})), [evaluation], {"table": figures}
    )
    return timings.seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = sys.argv[1:] or [name for name, case in CASES.items() if case.datasets == 1]
    with threadpool_limits(1):
        time_parts(Case(rows=200))  # Pays for the imports.
        gc.freeze()  # As in a worker.
        seconds = pd.DataFrame({name: time_parts(CASES[name]) for name in chosen})
    print(seconds.to_string(float_format="{:.3f}".format, na_rep=""))
