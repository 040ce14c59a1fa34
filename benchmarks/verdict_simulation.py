"""Checks the verdict by simulation: false alarms on noise, the intervals' coverage, and power.

    python benchmarks/verdict_simulation.py [--tables 200] [--processes 2]

Tables go through the product's own `make_splits` and `evaluate`. The output is Markdown.
"""

import argparse
import dataclasses
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import signal, special, stats
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from threadpoolctl import threadpool_limits

from ensembench.config.base import TASK_METRICS
from ensembench.config.table import SplitSettings
from ensembench.data.table import Feature, Table
from ensembench.metrics.formulas import METRICS
from ensembench.scoring.evaluate import evaluate
from ensembench.scoring.evaluation import BASELINE, Evaluation
from ensembench.scoring.results import DatasetResults, ModelResults
from ensembench.splits.make import make_splits
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Prediction

ROWS = 500
COLUMNS = 5
SCHEMES = {
    "3 × 5 folds": SplitSettings(repeats=3),
    "5 folds": SplitSettings(repeats=1),
    "hold-out": SplitSettings(test=0.25),
}
EQUALS = {"naive Bayes": GaussianNB(), "random stump": ExtraTreeClassifier(max_depth=1)}
"""The stump cuts at random, so its score varies far more from fit to fit than from test set to test set."""
LADDERS = ((500, "3 × 5 folds", 1), (500, "hold-out", 1.9), (5000, "5 folds", 0.4), (5000, "hold-out", 0.62))
"""Rows, splits, and a stretch that puts the steps of `graded_study` around the point of 80% power."""
Random = np.random.Generator
Learners = dict[str, tuple[Any, slice]]
"""By name, an estimator and the columns that it sees."""


def table_of(values: Array, target: Array, **more: Any) -> Table:
    features = tuple(Feature(f"x{column}", f"x{column}") for column in range(values.shape[1]))
    if target.dtype.kind == "f":
        return Table(values, features, target, "y", "regression", **more)
    classes = tuple(map(str, range(int(target.max()) + 1)))
    return Table(values, features, target.astype(np.int64), "y", "classification", classes, **more)


def noise_labels(shares: Sequence[float], random: Random) -> Table:
    return table_of(random.normal(size=(ROWS, COLUMNS)), random.choice(len(shares), ROWS, p=shares))


def noise_skewed(random: Random) -> Table:
    return table_of(random.normal(size=(ROWS, COLUMNS)), random.lognormal(size=ROWS))


def noise_groups(random: Random) -> Table:
    """Rows of a group are alike and share a label, but the label has nothing to do with them."""
    groups = np.arange(ROWS) // 5
    values = random.normal(size=(ROWS // 5, COLUMNS))[groups] + 0.2 * random.normal(size=(ROWS, COLUMNS))
    return table_of(values, random.integers(2, size=ROWS // 5)[groups], groups=groups)


def noise_series(random: Random) -> Table:
    """Features and labels each follow their own past, and not one another."""
    series = signal.lfilter([1], [1, -0.8], random.normal(size=(ROWS, COLUMNS + 1)), axis=0)
    return table_of(series[:, 1:], series[:, 0] > 0, times=np.arange(ROWS, dtype=float))


def signal_labels(random: Random) -> Table:
    values = random.normal(size=(ROWS, COLUMNS))
    return table_of(values, values[:, 0] + values[:, 1] * values[:, 2] + random.normal(size=ROWS) > 0)


def signal_values(random: Random) -> Table:
    values = random.normal(size=(ROWS, COLUMNS))
    return table_of(values, values[:, 0] + values[:, 1] * values[:, 2] + random.normal(size=ROWS))


EVERY_METRIC = TASK_METRICS["classification"]
NOISE: dict[str, tuple[Callable[[Random], Table], Sequence[str]]] = {
    "two even classes": (partial(noise_labels, (0.5, 0.5)), EVERY_METRIC),
    "one class of 5%": (partial(noise_labels, (0.95, 0.05)), EVERY_METRIC),
    "skewed values": (noise_skewed, TASK_METRICS["regression"]),
    "groups of 5 rows": (noise_groups, ("accuracy",)),
    "autocorrelated in time": (noise_series, ("accuracy", "roc_auc")),
}
SIGNAL: dict[str, tuple[Callable[[Random], Table], Sequence[str]]] = {
    "two classes": (signal_labels, ("accuracy", "roc_auc")),
    "values": (signal_values, ("rmse",)),
}


def mixed_learners(table: Table) -> Learners:
    """Stable and unstable learners, with some that pass a constant on one metric by aiming elsewhere."""
    if table.task == "regression":
        estimators = {
            BASELINE: DummyRegressor(),
            "linear": Ridge(),
            "median_linear": LinearSVR(C=0.1, tol=0.01),
            "tree": DecisionTreeRegressor(max_depth=3),
            "knn": KNeighborsRegressor(15),
        }
    else:
        estimators = {
            BASELINE: DummyClassifier(),
            "even_linear": LinearDiscriminantAnalysis(solver="lsqr", priors=[0.5, 0.5]),
            "bayes": GaussianNB(),
            "tree": DecisionTreeClassifier(max_depth=4),
            "random_tree": ExtraTreeClassifier(),
            "nearest": KNeighborsClassifier(1),
        }
    return {name: (estimator, slice(None)) for name, estimator in estimators.items()}


def predict(table: Table, split: Split, estimator: Any, columns: slice) -> Prediction:
    model = clone(estimator)
    if hasattr(model, "random_state"):
        model.random_state = split.seed + columns.indices(table.values.shape[1])[0]
    model.fit(table.values[split.train, columns], table.target[split.train])
    if table.task == "regression":
        return Prediction(model.predict(table.values[split.test, columns]))
    probabilities = model.predict_proba(table.values[split.test, columns])
    return Prediction(probabilities.argmax(axis=1), probabilities, True)


def average(predictions: Sequence[Prediction]) -> Prediction:
    if predictions[0].scores is None:
        return Prediction(np.mean([prediction.point for prediction in predictions], axis=0))
    probabilities = np.mean([prediction.scores for prediction in predictions], axis=0)
    return Prediction(probabilities.argmax(axis=1), probabilities, True)


def run_trial(table: Table, scheme: str, learners: Learners, seed: int, vote: bool) -> DatasetResults:
    splits = make_splits(table, SCHEMES[scheme], seed)
    made = {name: [predict(table, split, *learner) for split in splits] for name, learner in learners.items()}
    if vote:
        members = [predictions for name, predictions in made.items() if name != BASELINE]
        made["vote"] = [average(predictions) for predictions in zip(*members, strict=True)]
    seconds = (0.0,) * len(splits)
    entries = tuple(
        ModelResults(
            name,
            name,
            {BASELINE: "baseline", "vote": "combiner"}.get(name, "single"),
            tuple(Outcome(predictions={"test": prediction}) for prediction in predictions),
            seconds,
            seconds,
        )
        for name, predictions in sorted(made.items())
    )
    return DatasetResults("simulated", "", table, splits, TASK_METRICS[table.task][0], None, seed, entries)


def mixed_study(
    make: Callable[[Random], Table], metrics: Sequence[str], scheme: str, seed: int
) -> list[Evaluation]:
    table = make(np.random.default_rng(seed))
    trial = run_trial(table, scheme, mixed_learners(table), seed, vote=True)
    return [evaluate(dataclasses.replace(trial, metric=metric)) for metric in metrics]


def equals_study(learner: Any, scheme: str, seed: int) -> Evaluation:
    """Eight models that are equally good, since each sees a column of its own that is as telling."""
    random = np.random.default_rng(seed)
    target = random.integers(2, size=ROWS)
    table = table_of(random.normal(size=(ROWS, 8)) + 1.5 * target[:, None], target)
    learners = {f"m{column}": (learner, slice(column, column + 1)) for column in range(8)}
    return evaluate(run_trial(table, scheme, learners, seed, vote=False))


def graded_study(rows: int, scheme: str, stretch: float, seed: int) -> Evaluation:
    """Ten models that see ever more columns, so that their accuracies rise in known steps to 0.85."""
    above, below = np.array([0.06, 0.08, 0.10, 0.13]), np.array([0.13, 0.105, 0.08, 0.055, 0.03, 0])
    distances = 2 * special.ndtri(np.sort([*(0.5 + stretch * above), *(0.85 - stretch * below)]))
    random = np.random.default_rng(seed)
    target = random.permutation(rows) % 2
    shifts = np.sqrt(np.diff(distances**2, prepend=0))
    table = table_of(random.normal(size=(rows, len(shifts))) + target[:, None] * shifts, target)
    learners = {f"m{last}": (GaussianNB(), slice(last + 1)) for last in range(len(shifts))}
    learners[BASELINE] = (DummyClassifier(), slice(1))
    return evaluate(run_trial(table, scheme, learners, seed, vote=False))


def share(hits: Sequence[bool]) -> str:
    return f"{np.mean(hits):.1%}"


def false_alarms(pool: Executor, seeds: range) -> Iterator[str]:
    yield '### Tables of noise on which some model "beats the baseline"\n'
    yield f"| Target | Metric | {' | '.join(SCHEMES)} |\n|---|---|{'---:|' * len(SCHEMES)}"
    for name, (make, metrics) in NOISE.items():
        rates = []
        for scheme in SCHEMES:
            studies = pool.map(partial(mixed_study, make, metrics, scheme), seeds, chunksize=10)
            alarms = np.array([[bool(e.beats_baseline) for e in study] for study in studies])
            rates.append([share(column) for column in alarms.T])
        for metric, *row in zip(metrics, *rates, strict=True):
            yield f"| {name} | {METRICS[metric].title} | {' | '.join(row)} |"
    limit = stats.binom.ppf(0.95, len(seeds), 0.05) / len(seeds)
    yield f"\nA true rate of 5% shows as at most {limit:.1%} in 19 of 20 runs of {len(seeds)} tables.\n"


def true_scores(evaluations: Sequence[Evaluation]) -> dict[str, float]:
    """A learner's expected score at this size: its mean over all the simulated tables."""
    names = [scored.name for scored in evaluations[0].ranked]
    return {name: float(np.mean([e.model(name).mean for e in evaluations])) for name in names}


def coverage(pool: Executor, seeds: range) -> Iterator[str]:
    yield "### Coverage of the 95% intervals\n"
    yield "| Target | Metric | Splits | Scores | Worst learner's | Differences from the baseline |"
    yield "|---|---|---|---:|---:|---:|"
    for name, (make, metrics) in SIGNAL.items():
        for scheme in SCHEMES:
            studies = pool.map(partial(mixed_study, make, metrics, scheme), seeds, chunksize=10)
            for metric, evaluations in zip(metrics, zip(*studies, strict=True), strict=True):
                truth = true_scores(evaluations)
                models = [model for model in truth if model != BASELINE]
                scores = np.array(
                    [[(s := e.model(m)).low <= truth[m] <= s.high for m in models] for e in evaluations]
                )
                differences = [
                    c.low <= truth[c.model] - truth[BASELINE] <= c.high
                    for e in evaluations
                    for c in e.comparisons
                    if c.reference == BASELINE
                ]
                cells = [share(scores), f"{scores.mean(axis=0).min():.1%}", share(differences)]
                yield f"| {name} | {METRICS[metric].title} | {scheme} | {' | '.join(cells)} |"
    yield ""


def selection(pool: Executor, seeds: range) -> Iterator[str]:
    yield "### Eight equally good models\n"
    yield "| Learner | Splits | Some model called worse than the best | Winner's bias | After correction |"
    yield "|---|---|---:|---:|---:|"
    for (name, learner), scheme in itertools.product(EQUALS.items(), SCHEMES):
        evaluations = list(pool.map(partial(equals_study, learner, scheme), seeds, chunksize=10))
        truth = np.mean(list(true_scores(evaluations).values()))
        told = share([any(c.outcome != "unclear" for c in e.comparisons) for e in evaluations])
        raw, corrected = np.mean([(e.ranked[0].mean, e.corrected_score) for e in evaluations], axis=0) - truth
        yield f"| {name} | {scheme} | {told} | {raw:+.3f} | {corrected:+.3f} |"
    yield ""


def smallest_found(gaps: Sequence[float], powers: Sequence[float]) -> str:
    """Where the power first reaches 80%, by linear interpolation, and the two steps on either side."""
    order = np.argsort(gaps)
    gaps, powers = np.array([0, *np.take(gaps, order)]), np.array([0, *np.take(powers, order)])
    if powers.max() < 0.8:
        return f"over {gaps[-1]:.3f}"
    first = int(np.argmax(powers >= 0.8))
    around = slice(first - 1, first + 1)
    return f"{np.interp(0.8, powers[around], gaps[around]):.3f} ({gaps[first - 1]:.3f} to {gaps[first]:.3f})"


def power(pool: Executor, seeds: range) -> Iterator[str]:
    yield "### The smallest difference in accuracy that is found with 80% power\n"
    yield "| Rows | Splits | Against the baseline | Against the best |\n|---:|---|---:|---:|"
    for rows, scheme, stretch in LADDERS:
        evaluations = list(pool.map(partial(graded_study, rows, scheme, stretch), seeds, chunksize=10))
        truth = true_scores(evaluations)
        models = [model for model in truth if model != BASELINE]
        beats = [np.mean([m in e.beats_baseline for e in evaluations]) for m in models]
        told = [np.mean([m not in (e.winner, *e.rivals) for e in evaluations]) for m in models]
        above = smallest_found([truth[m] - truth[BASELINE] for m in models], beats)
        below = smallest_found([max(truth.values()) - truth[m] for m in models], told)
        yield f"| {rows:,} | {scheme} | {above} | {below} |"


def prepare_worker() -> None:
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    warnings.filterwarnings("ignore", module="sklearn")
    threadpool_limits(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=200, help="per case; half as many for power")
    parser.add_argument("--processes", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.tables)
    with ProcessPoolExecutor(options.processes, initializer=prepare_worker) as pool:
        for check, used in (
            (false_alarms, seeds),
            (coverage, seeds),
            (selection, seeds),
            (power, seeds[::2]),
        ):
            for line in check(pool, used):
                print(line, flush=True)


if __name__ == "__main__":
    main()
