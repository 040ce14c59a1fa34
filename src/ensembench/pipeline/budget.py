"""Spending a study's `budget`: round by round, as many of the next models as the time left allows.

Only here does the clock decide anything. The outcome is stored, so that later runs follow it on any machine.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

from ensembench.pipeline.jobs import Job
from ensembench.pipeline.plan import StudyPlan
from ensembench.store import archive, retry

BEGAN_VARIABLE = "ENSEMBENCH_BEGAN"
"""When the user's command began, which is when a budget starts to run."""
FIRST_ROUND_SHARE = 0.25
ROUND_SHARE = 0.6
"""Estimates improve with every fit, so a round spends only part of what is left."""
CLOSING_SECONDS = 3.0
"""For the figures, the report and the exit."""
FINAL_FITS = 0.8
"""The fits on all rows, as a multiple of one split of every model. Members with no weight are not fitted."""
WEIGHED_AMONG = 16
"""Past this many models on a table, more of them bring no more members with any weight."""

Model = tuple[str, str]
"""A dataset's name and a model's."""


class Budget:
    def __init__(self, plan: StudyPlan, began: float, cores: int, is_stored: Callable[[str], bool]) -> None:
        self._plan, self._cores, self._is_stored = plan, cores, is_stored
        self.end = self._deadline = began + float(plan.study.budget or 0)
        self._jobs: dict[Model, list[Job]] = {}
        self._kinds: dict[str, tuple[str, str]] = {}
        self._required: set[Model] = set()
        ranked = []
        for dataset in plan.datasets.values():
            own = {
                name: settings
                for name, settings in dataset.lineup.in_order_of_worth().items()
                if settings.kind != "catboost" or find_spec("catboost") or name in dataset.lineup.own
            }
            for rank, (name, settings) in enumerate(own.items()):
                jobs = self._jobs[dataset.name, name] = dataset.plan_fits(name, settings)
                self._kinds |= {job.key: (dataset.name, settings.kind) for job in jobs}
                if not rank or name in (*dataset.lineup.asked_for, *plan.study.extra_models):
                    self._required.add((dataset.name, name))
            ranked.append([(dataset.name, name) for name in own])
        self._waiting = [model for rank in zip_longest(*ranked) for model in rank if model]
        self._chosen: list[Model] = []
        self._estimated: dict[object, float] = defaultdict(float)
        self._taken: dict[object, float] = defaultdict(float)
        self._fits_left: Counter[str] = Counter()
        """By key, of the models that may be cut off."""
        self._cut: dict[Path, str] = {}

    def next_round(self) -> list[Job]:
        """No job once the budget is spent."""
        cut = set(self._cut.values())
        self._chosen = [own for own in self._chosen if not any(job.key in cut for job in self._jobs[own])]
        left = self._time_for_folds() - time.time()
        aim = left * (ROUND_SHARE if self._chosen else FIRST_ROUND_SHARE)
        spent, jobs = 0.0, list[Job]()
        for model in list(self._waiting):
            missing = [job for job in self._jobs[model] if not all(map(self._is_stored, job.paths))]
            cost = self._seconds(missing) / self._cores + self._aftermath(model)
            # What is stored always counts, so a larger budget only adds to a smaller one.
            if (spent < aim and spent + cost < left) or model in self._required or not missing:
                self._waiting.remove(model)
                self._chosen.append(model)
                spent, jobs = spent + cost, jobs + missing
                for job in missing if model not in self._required else ():
                    self._fits_left[job.key] += len(job.arguments) + sum(not own.lasts for own in job.needs)
        self._deadline = self._time_for_folds()
        return jobs

    def seconds_allowed(self, job: Job) -> float | None:
        """How long a fit may take if its model is to finish in time. None where the model must run."""
        if not self._fits_left[job.key]:
            return None
        return (self._deadline - time.time()) * min(1, 1.5 * self._cores / self._fits_left[job.key])

    def note(self, job: Job, seconds: float) -> None:
        if job.key in self._kinds:
            self._fits_left[job.key] -= self._fits_left[job.key] > 0
            for group in (self._kinds[job.key], None):
                self._estimated[group] += job.seconds
                self._taken[group] += seconds

    def cut(self, job: Job, path: Path) -> None:
        self._cut[path] = job.key

    def close(self) -> None:
        """Store which models ran. One that was cut off is no failure, so its records go."""
        for path in self._cut:
            path.unlink(missing_ok=True)
            retry.unmark(path)
        allotment = {
            name: [own for dataset, own in self._chosen if dataset == name] for name in self._plan.datasets
        }
        archive.save(Path(str(self._plan.allotment_path)), allotment)
        self._fits_left.clear()

    def _time_for_folds(self) -> float:
        return self.end - CLOSING_SECONDS * max(1, self._pace(None)) - sum(map(self._aftermath, self._chosen))

    def _pace(self, group: object) -> float:
        """Seconds taken for each one estimated, by fits of this kind on this table, or else by all fits."""
        if self._estimated[group]:
            # The first fits pay for imports too, so they count for little until there are more.
            return (self._taken[group] + 0.5) / (self._estimated[group] + 0.5)
        return self._pace(None) if group else 1.0

    def _seconds(self, jobs: Iterable[Job]) -> float:
        return sum(job.total_seconds * self._pace(self._kinds[job.key]) for job in jobs)

    def _aftermath(self, model: Model) -> float:
        """What a model adds after its folds: to the ensembles, the scoring and the final model."""
        manifest = self._plan.datasets[model[0]].manifest
        one_split = self._seconds(self._jobs[model]) / len(manifest.splits)
        predictions = manifest.total_rows * len(manifest.splits) * manifest.shape.outputs
        share = min(1, WEIGHED_AMONG / (1 + sum(dataset == model[0] for dataset, _ in self._chosen)))
        return FINAL_FITS * share * one_split / self._cores + 0.04 + 5e-7 * predictions
