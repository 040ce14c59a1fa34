"""A finished study, for notebooks. It reads only what was stored, so it opens whatever the code is now."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from jinja2 import Environment, PackageLoader

from ensembench.api.final_model import FinalModels, pick_dataset
from ensembench.errors import UserError, suggest
from ensembench.report.exports import unguarded
from ensembench.serving.predictions import stored_predictions
from ensembench.store.layout import REPORTS
from ensembench.store.provenance import RunRecord

if TYPE_CHECKING:
    from ensembench.serving.model import Model

TEXT_COLUMNS = ("dataset", "model", "model_a", "model_b", "column", "message")


class Result:
    def __init__(self, project: Path, record: RunRecord) -> None:
        self.project, self.record = project, record
        # Read now, since a later run of the same name replaces these files.
        self.leaderboard = self._table("leaderboard")
        self.scores = self._table("scores")
        self.comparisons = self._table("comparisons")
        self.findings = self._table("findings")
        self.timings = self._table("timings")
        self.across = self._table("across", is_optional=True)
        self.across_tests = self._table("across_tests", is_optional=True)
        wins = self._table("wins", is_optional=True)
        self.wins = wins.set_index(wins.columns[0]) if len(wins.columns) else wins

    @property
    def report(self) -> Path:
        return self.project / REPORTS / self.record.name / "index.html"

    @property
    def paper(self) -> Path:
        """The folder of LaTeX tables and PDF figures."""
        return self.report.with_name("paper")

    @property
    def verdict(self) -> str:
        several = len(self.record.verdicts) > 1
        return "\n\n".join(
            (f"{name}: " * several) + " ".join(said) for name, said in self.record.verdicts.items()
        )

    @property
    def failures(self) -> tuple[str, ...]:
        return self.record.failures

    def winner(self, dataset: str | None = None) -> str | None:
        """The recommended model's name, or None when nothing beats the baseline."""
        return self.record.winners[pick_dataset(dataset, list(self.record.datasets))]

    def predictions(self, model: str | None = None, dataset: str | None = None) -> pd.DataFrame:
        """A model's out-of-sample predictions, the winner's by default: a line for each row and repeat.

        `row` counts the source's data rows from 0, as `DataFrame.iloc` does.
        """
        dataset = pick_dataset(dataset, list(self.record.datasets))
        stored = self.record.datasets[dataset]
        model = model or self.winner(dataset) or self.leaderboard.query("dataset == @dataset").model.iloc[0]
        if model not in stored.models:
            raise UserError(f"There is no model or ensemble {model!r}. {suggest(model, stored.models)}")
        if not (self.project / stored.table).exists():
            raise UserError(f"{stored.table} is not here. Run `dvc pull`, or run the study again.")
        with contextlib.chdir(self.project):
            return stored_predictions(stored, model)

    def model(self, name: str | None = None, dataset: str | None = None, cores: int | None = None) -> "Model":
        """The recommended model, or a named model or ensemble, fitted on all rows. It is fitted only once."""
        with contextlib.chdir(self.project):
            models = FinalModels(Path(self.record.config), dataset, cores, relay=True)
            then = self.record.datasets.get(models.name)
            tables = {own.ingredients.get("data") for own in then.models.values()} if then else set()
            # Format 1 digested tables in another way.
            if self.record.format > 1 and models.dataset.manifest.table not in tables:
                raise UserError(
                    f"The data of {self.record.config} has changed since this result. Run it again."
                )
            return models.fit(name or self.winner(dataset) or models.recommended())

    def _table(self, name: str, is_optional: bool = False) -> pd.DataFrame:
        path = self.report.with_name(f"{name}.csv")
        if is_optional and path.name not in self.record.files:
            return pd.DataFrame()
        if not path.exists():
            raise UserError(f"{path} is not here. Run `dvc pull`, or run the study again.")
        return pd.read_csv(path, converters=dict.fromkeys(TEXT_COLUMNS, unguarded))

    def __repr__(self) -> str:
        return f"{self.record.summary.rstrip()}\n\nReport: {self.report}"

    def _repr_html_(self) -> str:
        templates = Environment(loader=PackageLoader("ensembench.api"), autoescape=True)
        boards = {
            name: rows.to_dict("records") for name, rows in self.leaderboard.groupby("dataset", sort=False)
        }
        return templates.get_template("result.html.j2").render(
            verdicts=self.record.verdicts, boards=boards, report=self.report
        )
