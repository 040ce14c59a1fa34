"""Spending a study's `budget`: round by round, as many of the next models as the time left allows.

Only here does the clock decide anything. The outcome is stored, so that later runs follow it on any machine.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from itertools import zip_longest

from ensembench.pipeline.jobs import Job
from ensembench.pipeline.plan import Allotment, StudyPlan

FIRST_ROUND_SHARE = 0.25
ROUND_SHARE = 0.6
"""Estimates improve with every fit, so a round spends only part of what is left."""
CAUTION = 1.3
"""How much longer than its estimate a kind is taken to be, until one of its fits has been timed."""
CLOSING_SECONDS = 2.5
"""For the figures, the report and the exit."""
FINAL_FITS = 0.8
"""The fits on all rows, as a multiple of one split of every model. Members with no weight are not fitted."""


class Budget:
    def __init__(self, plan: StudyPlan, began: float, cores: int, is_stored: Callable[[str], bool]) -> None:
        self._plan, self._cores, self._is_stored = plan, cores, is_stored
        self._end = began + float(plan.study.budget or 0)
        ranked = [
            [
                (dataset.name, name)
                for name, own in dataset.lineup.in_order_of_worth().items()
                if _is_installed(own.kind)
            ]
            for dataset in plan.datasets.values()
        ]
        self._waiting = [pair for rank in zip_longest(*ranked) for pair in rank if pair]
        self._required = {own[0] for own in ranked if own} | {
            (dataset, name)
            for dataset, name in self._waiting
            if name in plan.datasets[dataset].lineup.asked_for or name in plan.study.extra_models
        }
        self._jobs = {
            (dataset.name, name): dataset.plan_fits(name, settings)
            for dataset in plan.datasets.values()
            for name, settings in dataset.lineup.in_order_of_worth().items()
        }
        self._chosen: list[tuple[str, str]] = []
        self._estimated: dict[str, float] = defaultdict(float)
        self._taken: dict[str, float] = defaultdict(float)
        self._optional: set[str] = set()
        self._cut: set[str] = set()
        self._deadline = self._end

    @property
    def allotment(self) -> Allotment:
        return {
            name: tuple(own for dataset, own in self._chosen if dataset == name)
            for name in self._plan.datasets
        }

    def seconds_left(self, job: Job) -> float | None:
        """How long a fit may still take, if the budget can do without it."""
        return self._deadline - time.time() if _model_of(job) in self._optional else None

    def note(self, job: Job, seconds: float) -> None:
        for key in (_kind_of(job), ""):
            self._estimated[key] += job.seconds
            self._taken[key] += seconds

    def cut(self, job: Job) -> None:
        self._cut.add(_model_of(job))

    def next_round(self) -> list[Job]:
        """No job once the budget is spent."""
        self._chosen = [own for own in self._chosen if not self._cut & set(map(_model_of, self._jobs[own]))]
        is_first = not self._chosen
        left = self._end - time.time() - CLOSING_SECONDS - sum(map(self._aftermath, self._chosen))
        aim = left * (FIRST_ROUND_SHARE if is_first else ROUND_SHARE)
        spent, jobs = 0.0, list[Job]()
        for model in list(self._waiting):
            missing = [job for job in self._jobs[model] if not all(map(self._is_stored, job.paths))]
            cost = self._seconds(missing) / self._cores + self._aftermath(model)
            is_affordable = spent < aim and spent + cost < left
            # What is stored always counts, so a larger budget only adds to a smaller one.
            if is_affordable or model in self._required or not self._seconds(missing):
                self._waiting.remove(model)
                self._chosen.append(model)
                self._optional |= set() if model in self._required else set(map(_model_of, missing))
                spent, jobs = spent + cost, jobs + missing
        self._deadline = self._end - CLOSING_SECONDS - sum(map(self._aftermath, self._chosen))
        return jobs

    def _seconds(self, jobs: Iterable[Job]) -> float:
        total = 0.0
        for job in jobs:
            kind = _kind_of(job)
            known = kind if self._estimated[kind] else ""
            pace = self._taken[known] / self._estimated[known] if self._estimated[known] else 1.0
            total += job.total_seconds * pace * (1 if known else CAUTION)
        return total

    def _aftermath(self, model: tuple[str, str]) -> float:
        """What a model adds after its folds: to the ensembles, the scoring and the final model."""
        manifest = self._plan.datasets[model[0]].manifest
        one_split = self._seconds(self._jobs[model]) / len(manifest.splits)
        rows = manifest.total_rows * len(manifest.splits) * manifest.shape.outputs
        return FINAL_FITS * one_split / self._cores + 0.05 + 1.5e-6 * rows


def _model_of(job: Job) -> str:
    return job.folder.rpartition("-")[2]


def _kind_of(job: Job) -> str:
    recipe = getattr(next(iter(job.arguments.values())), "recipe", None)
    return f"{job.label.rpartition(' on ')[2]} {recipe and recipe.kind}"


def _is_installed(kind: str) -> bool:
    return kind != "catboost" or find_spec("catboost") is not None
