"""Where a study's files go, relative to the working directory."""

from dataclasses import dataclass
from pathlib import Path

RESULTS = Path("results")
REPORTS = Path("reports")
STATE = Path(".snakemake/ensembench")
ONLY_FILE = "result.npz"
"""The name of a result that is not one of several splits'."""
REPORT_FILES = (
    "index.html",
    "report.md",
    "leaderboard.csv",
    "scores.csv",
    "comparisons.csv",
    "findings.csv",
    "timings.csv",
    "across.csv",
    "metrics.json",
    "provenance.json",
    "wins.csv",
    "across_tests.csv",
)
"""Those that every report has, and that Snakemake can therefore be asked for."""


@dataclass(frozen=True)
class Layout:
    study: str

    @property
    def results(self) -> Path:
        return RESULTS / self.study

    def traces(self, key: str) -> Path:
        """Names the user's files that the steps under a key imported, beyond those that planning foresaw."""
        return self.results / "imports" / key

    @property
    def report(self) -> Path:
        return REPORTS / self.study

    @property
    def raw(self) -> Path:
        return Path("data/raw") / self.study

    @property
    def logs(self) -> Path:
        return Path("logs") / self.study

    @property
    def state(self) -> Path:
        """What this copy of the project remembers between runs. All of it may be lost."""
        return STATE / self.study

    @property
    def scratch(self) -> Path:
        """What lasts for one run."""
        return self.state / "scratch"


def has_final_model() -> bool:
    """Whether any study of the project has fitted a model on all rows."""
    return any(RESULTS.glob(f"*/finalise/*/{ONLY_FILE}"))
