"""The tasks that are still to do, gathered into Snakemake jobs.

Snakemake is asked only for what is missing. A job is named by the last result of its batch, and computes
the batch's missing results one by one, so an interruption costs only the one that was under way.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from ensembench.pipeline.task import Task


class Backlog:
    def __init__(self, is_done: Callable[[Task], bool]) -> None:
        self._is_done = is_done
        self._known: dict[str, Task] = {}
        self._batches: dict[str, dict[int, list[Task]]] = defaultdict(dict)

    def add(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task.output not in self._known:
                self._known[task.output] = task
                if not self._is_done(task):
                    self._batches[task.series].setdefault(task.batch, []).append(task)

    def __contains__(self, output: str) -> bool:
        return output in self._known

    def task(self, output: str) -> Task:
        return self._known[output]

    def job(self, output: str) -> list[Task]:
        task = self._known[output]
        return self._batches[task.series].get(task.batch, [task])

    def targets(self, series: Iterable[str]) -> list[str]:
        """The outputs of the jobs that complete these series."""
        return [batch[-1].output for name in series for batch in self._batches[name].values()]

    def pending(self) -> list[Task]:
        return [task for batches in self._batches.values() for batch in batches.values() for task in batch]
