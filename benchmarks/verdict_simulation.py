"""Measures the verdict: its error rates, power and coverage, and what its recommendation loses.

    python benchmarks/verdict_simulation.py FOLDER [--real 5] [--large 3] [--made-up 100] [--released SRC]

Fitting is what takes time, so samples are kept in FOLDER, and only those that it lacks are fitted. Empty
it when the line-up changes. `--released` is the `src` folder of release 0.2.0, whose rule then judges the
same predictions. The output is Markdown.
"""

import argparse
import json
import os
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from verdict_samples import MADE_UP, REAL_TABLES, Sample, made_up_samples, real_samples

from ensembench.config.base import BASELINE
from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.scoring.evaluate import judge
from ensembench.scoring.evaluation import Evaluation
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits.split import Fold, Split
from ensembench.store.outcomes import Outcome, Prediction

CLEARLY_WORSE = 1.05
CHANCE_BINS = (0, 0.02, 0.1, 0.25, 0.5, 0.75, 1.001)


@dataclass(frozen=True)
class Judged:
    evaluation: Evaluation
    released: dict[str, Any] | None
    truth: dict[str, float]
    """Each learner's mean score on fresh rows, over all samples of the table."""

    @property
    def losses(self) -> dict[str, float]:
        """As multiples of the lowest. A score's loss is what it lacks of 1."""
        losses = {
            name: 1 - own if self.evaluation.ranking.sign > 0 else own for name, own in self.truth.items()
        }
        return {name: own / min(losses.values()) for name, own in losses.items()}

    @property
    def truly_best(self) -> list[str]:
        return [name for name, loss in self.losses.items() if loss == 1]

    def worse(self, is_released: bool) -> list[str] | None:
        if is_released:
            return self.released and self.released["worse"]
        return [own.name for own in self.evaluation.ranked if own.standing == "worse"]


def verdict(sample: Sample, repeats: int) -> Evaluation:
    """The whole procedure: one look and, where the sample has the repeats, another for the contenders."""
    metric, none = Metric(**sample["metric"]), np.arange(0)
    values, task = (
        np.zeros((len(sample["table"]["target"]), 0)),
        "classification" if metric.classes else "regression",
    )
    table = Table(values, (), target_name="y", task=task, classes=metric.classes, **sample["table"])
    splits = [
        Split(0, np.arange(others), none, test, Fold(none, none), repeat=repeat)
        for others, test, repeat in sample["splits"]
        if repeat < max(3, 2 * repeats)
    ]
    planned = sum(split.repeat < repeats for split in splits)

    def results(name: str, model: dict[str, Any], count: int) -> ModelResults:
        outcomes = [
            Outcome(predictions={"test": Prediction(**own)}, members=members, weights=weights)
            for own, (members, weights) in zip(model["tested"][:count], model["used"], strict=False)
        ]
        role = "baseline" if name == BASELINE else model.get("role", "single")
        seconds = (0.0,) * count
        return ModelResults(
            name,
            model.get("kind", name),
            role,
            tuple(outcomes),
            seconds,
            seconds,
            model.get("members", ()),
            estimated_seconds=model.get("seconds", 0.0),
        )

    def look(contenders: Sequence[str]) -> Evaluation:
        more = {
            *contenders,
            *(own for name in contenders for own in sample["models"][name].get("members", ())),
        }
        models = [
            results(name, own, len(splits) if name in more else planned)
            for name, own in sample["models"].items()
        ]
        return judge(
            DatasetResults(
                "", "", table, tuple(splits if more else splits[:planned]), metric, None, 0, tuple(models)
            )
        )

    first = look(())
    return look(first.contenders) if first.contenders and len(splits) > planned else first


def stored(folder: Path, seeds: Iterable[int]) -> list[Path]:
    return [path for seed in seeds if (path := folder / f"{seed}.pickle").exists()]


def fit(folder: Path, seed: int, samples: Callable[[int], Iterable[tuple[str, Sample]]]) -> None:
    if not stored(folder, [seed]):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{seed}.pickle").write_bytes(pickle.dumps(dict(samples(seed))))


def judge_all(paths: Sequence[Path], repeats: int) -> dict[str, list[Judged]]:
    """By metric, the samples of one table."""
    samples = [pickle.loads(path.read_bytes()) for path in paths]
    released = [
        json.loads(own.read_text()) if (own := path.with_suffix(".json")).exists() else {} for path in paths
    ]
    judged = {}
    for metric in samples[0] if samples else ():
        evaluations = [verdict(sample[metric], repeats) for sample in samples]
        names = set.intersection(*({own.name for own in evaluation.ranked} for evaluation in evaluations))
        fresh = {
            name: [own for sample in samples for own in sample[metric]["models"][name]["fresh"]]
            for name in sorted(names)
        }
        tied = [own for name, scores in fresh.items() if name.startswith("equal") for own in scores]
        truth = {
            name: float(np.nanmean(tied if name.startswith("equal") else own))
            for name, own in fresh.items()
            if own
        }
        judged[metric] = [
            Judged(own, old.get(metric), truth) for own, old in zip(evaluations, released, strict=True)
        ]
    return judged


def share(hits: Sequence[Any], digits: int = 0) -> str:
    return f"{np.mean(hits):.{digits}%}" if len(hits) else "–"


def called_worse(judged: Sequence[Judged], models: Callable[[Judged], Iterable[str]], digits: int) -> str:
    """Now, and in brackets by the rule of 0.2.0."""
    now, then = (
        [
            name in worse
            for own in judged
            if (worse := own.worse(is_released)) is not None
            for name in models(own)
        ]
        for is_released in (False, True)
    )
    return f"{share(now, digits)} ({share(then, digits)})"


def row(judged: Sequence[Judged]) -> list[str]:
    def clearly_worse(own: Judged) -> list[str]:
        return [name for name, loss in own.losses.items() if loss > CLEARLY_WORSE and name != BASELINE]

    def regret(pick: Callable[[Evaluation], Any]) -> str:
        return share([own.losses.get(pick(own.evaluation), np.nan) - 1 for own in judged], 1)

    scores = [
        scored.low <= own.truth[scored.name] <= scored.high
        for own in judged
        for scored in own.evaluation.ranked
        if scored.name != BASELINE and scored.name in own.truth
    ]
    differences = [
        pair.low <= own.truth[pair.model] - own.truth[pair.reference] <= pair.high
        for own in judged
        for pair in own.evaluation.comparisons
        if pair.reference != BASELINE and {pair.model, pair.reference} <= own.truth.keys()
    ]
    return [
        str(len(judged)),
        called_worse(judged, lambda own: own.truly_best, 1),
        called_worse(judged, clearly_worse, 0),
        share(scores),
        share(differences),
        f"{regret(lambda own: own.shown)} ({regret(lambda own: own.best)})",
    ]


def markdown(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for cells in rows:
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def chance_rows(judged: Sequence[Judged]) -> Iterator[list[str]]:
    pairs = [
        (scored.chance_best, scored.name in own.truly_best)
        for own in judged
        for scored in own.evaluation.ranked
    ]
    chances, is_best = np.array(pairs).T
    bins = np.digitize(chances, CHANCE_BINS)
    for inside in (bins == own for own in np.unique(bins)):
        yield [share(chances[inside], 1), share(is_best[inside], 1), f"{inside.sum():,}"]


COLUMNS = ("Samples", "Best called worse", "Power", "Scores covered", "Differences covered", "Regret")


def report_real(folder: Path, seeds: dict[int, range]) -> None:
    pooled: dict[tuple[int, str], list[Judged]] = {}
    for rows, own in seeds.items():
        for table in REAL_TABLES:
            for metric, judged in judge_all(stored(folder / f"{table}-{rows}", own), 3).items():
                pooled.setdefault((rows, metric), []).extend(judged)
    if pooled:
        markdown(
            "Real tables",
            ("Rows", "Metric", *COLUMNS),
            ([f"{rows:,}", Metric(metric).title, *row(own)] for (rows, metric), own in pooled.items()),
        )
        small = [own for (rows, _), judged in pooled.items() if rows == min(seeds) for own in judged]
        markdown("The chance of being best", ("Stated", "Truly best", "Models"), chance_rows(small))


def report_made_up(folder: Path, seeds: range, cases: Sequence[str], repeats: int) -> None:
    rows, noise = [], []
    for case in cases:
        for metric, judged in judge_all(stored(folder / case, seeds), repeats).items():
            if MADE_UP[case].signal:
                rows.append([case, Metric(metric).title, *row(judged)])
            else:
                then = share([own.released["learnt"] for own in judged if own.released], 1)
                now = share([own.evaluation.winner is not None for own in judged], 1)
                noise.append([case, Metric(metric).title, str(len(judged)), f"{now} ({then})"])
    markdown("Made-up tables", ("Case", "Metric", *COLUMNS), rows)
    markdown("Noise", ("Case", "Metric", "Samples", "Something beats the baseline"), noise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--real", type=int, default=5, help="samples of 500 rows from each real table")
    parser.add_argument("--large", type=int, default=3, help="samples of 5,000 rows from each")
    parser.add_argument("--made-up", type=int, default=100, help="tables of each made-up case")
    parser.add_argument("--cases", nargs="+", default=list(MADE_UP), choices=MADE_UP, metavar="CASE")
    parser.add_argument(
        "--repeats", type=int, default=3, choices=(1, 2, 3), help="of a made-up table's first look"
    )
    parser.add_argument("--first-seed", type=int, default=2000, help="the rule was chosen on other seeds")
    parser.add_argument("--released", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    small, large, made_up = (
        range(options.first_seed, options.first_seed + count)
        for count in (options.real, options.large, options.made_up)
    )
    seeds = {500: small, 5000: large}
    for seed in max(small, large, made_up, key=len):
        for case in options.cases * (seed in made_up):
            fit(options.folder / case, seed, partial(made_up_samples, case))
        for rows in (rows for rows, own in seeds.items() if seed in own):
            for table in REAL_TABLES:
                fit(options.folder / f"{table}-{rows}", seed, partial(real_samples, table, rows))
    if options.released:
        command = [sys.executable, Path(__file__).with_name("verdict_released.py"), options.folder]
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(options.released)}, check=True)
    report_real(options.folder, seeds)
    if made_up:
        report_made_up(options.folder, made_up, options.cases, options.repeats)


if __name__ == "__main__":
    main()
