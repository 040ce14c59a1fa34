"""Where a study's files go, relative to the working directory."""

from dataclasses import dataclass
from pathlib import Path

RESULTS = Path("results")
REPORTS = Path("reports")
STATE = Path(".snakemake/ensembench")
LOCK = Path(".snakemake/ensembench.lock")
PASSING_RULES = ("download", "inner_fit", "report")


@dataclass(frozen=True)
class Layout:
    study: str

    @property
    def results(self) -> Path:
        return RESULTS / self.study

    @property
    def report(self) -> Path:
        return REPORTS / self.study

    @property
    def raw(self) -> Path:
        return Path("data/raw") / self.study

    @property
    def state(self) -> Path:
        """What lasts one run: inner fits, and markers of the steps whose real outputs have fixed paths."""
        return STATE / self.study

    def series(self, rule: str, key: str) -> str:
        """The folder of the results that differ only in their split."""
        return f"{self.state if rule in PASSING_RULES else self.results}/{rule}/{key}"

    def output(self, rule: str) -> str:
        """A rule's output pattern."""
        return self.series(rule, "{key}") + "/{file}"

    def log(self, rule: str) -> str:
        return f"logs/{self.study}/{rule}/{{key}}/{{file}}.log"

    def transcript(self, rule: str) -> str:
        """The log of a rule that only talks to the user."""
        return f"logs/{self.study}/{rule}.log"
