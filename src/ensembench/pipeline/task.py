"""One result to compute."""

from dataclasses import dataclass
from typing import Any

from ensembench.pipeline.fingerprints import Watch

ONLY_FILE = "result.npz"
WORKER_MEGABYTES = 300


@dataclass(frozen=True)
class Task:
    rule: str
    series: str
    file: str
    label: str
    """Says in the user's names what it is for."""
    order: Any
    """From `orders`."""
    watch: Watch = ()
    needs: tuple[str, ...] = ()
    """The series that must be complete first."""
    place: str = ""
    """Where in the study file a fault that it finds lies."""
    seconds: float = 0.1
    megabytes: int = WORKER_MEGABYTES
    threads: int = 1
    timeout: float | None = None
    batch: int = 0
    """Tasks of one series and batch share a Snakemake job, because a job costs more than a small fit."""
    serves: "Task | None" = None
    """The one task that it prepares for. Its result lasts one run, and is wanted only while that one is."""

    @property
    def output(self) -> str:
        return f"{self.series}/{self.file}"
