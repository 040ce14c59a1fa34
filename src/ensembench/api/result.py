"""A finished study, for notebooks. It reads only what was stored, so it opens whatever the code is now."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from ensembench.api.final_model import choose, pick_dataset
from ensembench.data.table import Table
from ensembench.errors import UserError, suggest
from ensembench.pipeline.layout import REPORTS
from ensembench.pipeline.stamp import Stamp
from ensembench.pipeline.stored import at_size, load_results
from ensembench.report.exports import unguarded
from ensembench.serving.labels import prediction_frame, spell
from ensembench.splits.split import Split
from ensembench.store import archive
from ensembench.store.outcomes import Outcome

if TYPE_CHECKING:
    from ensembench.serving.model import Model

TEXT_COLUMNS = ("dataset", "model", "model_a", "model_b", "column", "message")


class Result:
    def __init__(self, project: Path, stamp: Stamp) -> None:
        self.project, self.stamp = project, stamp
        # Read now, since a later run of the same name replaces these files.
        self.leaderboard = self._table("leaderboard")
        self.scores = self._table("scores")
        self.comparisons = self._table("comparisons")
        self.findings = self._table("findings")
        self.timings = self._table("timings")

    @property
    def report(self) -> Path:
        return self.project / REPORTS / self.stamp.name / "index.html"

    @property
    def verdict(self) -> str:
        several = len(self.stamp.verdicts) > 1
        return "\n\n".join(
            (f"{name}: " * several) + " ".join(said) for name, said in self.stamp.verdicts.items()
        )

    @property
    def failures(self) -> tuple[str, ...]:
        return self.stamp.failures

    def winner(self, dataset: str | None = None) -> str | None:
        return self.stamp.winners[pick_dataset(dataset, list(self.stamp.datasets))]

    def predictions(self, model: str | None = None, dataset: str | None = None) -> pd.DataFrame:
        """A model's out-of-sample predictions, the winner's by default: a line for each row and repeat.

        `row` counts the source's data rows from 0, as `DataFrame.iloc` does.
        """
        stored = self.stamp.datasets[pick_dataset(dataset, list(self.stamp.datasets))]
        model = model or str(self.winner(dataset))
        if model not in stored.contenders:
            raise UserError(f"There is no model or ensemble {model!r}. {suggest(model, stored.contenders)}")
        if not (self.project / stored.table).exists():
            raise UserError(f"{stored.table} is not here. Run `dvc pull`, or run the study again.")
        table = archive.load(self.project / stored.table, Table, "table")
        splits = archive.load(self.project / stored.splits, tuple[Split, ...], "splits")
        contender, frames = stored.contenders[model], []
        for number, (split, file) in enumerate(zip(splits, stored.files, strict=True)):
            outcome = at_size(
                load_results(str(self.project / contender.series), file, Outcome), contender.position
            )
            if outcome.status != "ok":
                raise UserError(f"{model} has no predictions: {outcome.reason}")
            known = {
                "row": split.test if table.source_rows is None else table.source_rows[split.test],
                "split": np.full(len(split.test), number),
                "actual": spell(table.target[split.test], table.classes),
            }
            given = prediction_frame(outcome.predictions["test"], table.classes)
            frames.append(pd.concat([pd.DataFrame(known), given], axis=1))
        return pd.concat(frames).sort_values(["row", "split"], ignore_index=True)

    def model(self, name: str | None = None, dataset: str | None = None, cores: int | None = None) -> "Model":
        """The winner, or a named model or ensemble, fitted on all rows. It is fitted only once."""
        from ensembench.serving.export import load_model

        with contextlib.chdir(self.project):
            choice = choose(Path(self.stamp.config), dataset, name or self.winner(dataset), cores, relay=True)
            then = self.stamp.datasets[choice.dataset.name].contenders.get(choice.model)
            if then is None or then.ingredients["data"] != choice.dataset.manifest.table:
                raise UserError(
                    f"{self.stamp.config} or its data has changed since this result. Run it again."
                )
            return load_model(choice.fit(cores, relay=True), choice.dataset, choice.model)

    def _table(self, name: str) -> pd.DataFrame:
        path = self.report.with_name(f"{name}.csv")
        if not path.exists():
            raise UserError(f"{path} is not here. Run `dvc pull`, or run the study again.")
        return pd.read_csv(path, converters=dict.fromkeys(TEXT_COLUMNS, unguarded))

    def __repr__(self) -> str:
        return f"{self.stamp.summary.rstrip()}\n\nReport: {self.report}"

    def _repr_html_(self) -> str:
        templates = Environment(loader=PackageLoader("ensembench.api"), autoescape=True)
        boards = {
            name: rows.to_dict("records") for name, rows in self.leaderboard.groupby("dataset", sort=False)
        }
        return templates.get_template("result.html.j2").render(
            stamp=self.stamp, boards=boards, report=self.report
        )
