"""The metrics, and the choice of a dataset's own. Adding a metric is one entry in `METRICS`."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ensembench.config.base import Settings, Task, invalid
from ensembench.errors import SettingError, suggest
from ensembench.store.arrays import Array

Needs = Literal["point", "scores", "probabilities"]
UNEVEN_SHARE = 2 / 3
"""Where one class holds more of the rows, accuracy says little about the others."""
MANY_CLASSES = 20
"""An area takes a sort for each class, so with more only ROC AUC is reported unasked."""
SMALLEST_PROBABILITY = 1e-15
COST_CELLS = {
    "true_negative": (0, 0),
    "false_positive": (0, 1),
    "false_negative": (1, 0),
    "true_positive": (1, 1),
}
"""Whether the actual class, and the predicted one, is the positive."""


class ScoredRows(Protocol):
    """What a formula may use. Planning imports this module, so NumPy is reached only through these.

    A formula must reduce rows through these methods alone. They apply the weights, and they let the same
    formula give a score, its value without each row in turn, or its value at every threshold.
    """

    truth: Array
    predicted: Array
    """Values, class positions, or rows by classes: whichever the metric `needs`."""
    metric: "Metric"

    def mean(self, values: Array) -> Array: ...
    def log(self, values: Array) -> Array: ...
    def ratio(self, part: Array, whole: Array, otherwise: float = math.nan) -> Array: ...
    def class_totals(self) -> tuple[Array, Array, Array]:
        """Each class's right predictions, its rows and its predictions, with the classes on the last axis."""

    def class_mean(self, values: Array, counted: Array) -> Array:
        """The mean over the last axis, where `counted` is above 0."""

    def of_positive(self, part: Array, whole: Array) -> Array:
        """A ratio of class totals for the positive class or, where there is none, its mean over classes."""

    def of_truth(self) -> Array:
        """The probability given to each row's own class."""

    def costs(self) -> Array: ...
    def variance(self) -> Array: ...
    def roc_auc(self) -> Array: ...
    def average_precision(self) -> Array: ...


def _balanced_accuracy(rows: ScoredRows) -> Array:
    right, actual, _ = rows.class_totals()
    return rows.class_mean(rows.ratio(right, actual), actual)


def _precision(rows: ScoredRows) -> Array:
    right, _, called = rows.class_totals()
    return rows.of_positive(right, called)


def _recall(rows: ScoredRows) -> Array:
    right, actual, _ = rows.class_totals()
    return rows.of_positive(right, actual)


def _f1(rows: ScoredRows) -> Array:
    right, actual, called = rows.class_totals()
    return rows.of_positive(2 * right, actual + called)


def _f1_macro(rows: ScoredRows) -> Array:
    right, actual, called = rows.class_totals()
    return rows.class_mean(rows.ratio(2 * right, actual + called), actual + called)


def _mcc(rows: ScoredRows) -> Array:
    right, actual, called = rows.class_totals()

    def covariance(agreeing: Array, first: Array, second: Array) -> Array:
        return agreeing.sum(-1) * first.sum(-1) - (first * second).sum(-1)

    spreads = covariance(actual, actual, actual) * covariance(called, called, called)
    return rows.ratio(covariance(right, actual, called), abs(spreads) ** 0.5, 0.0)


def _log_loss(rows: ScoredRows) -> Array:
    return -rows.mean(rows.log(rows.of_truth().clip(SMALLEST_PROBABILITY)))


def _brier(rows: ScoredRows) -> Array:
    errors = (rows.predicted.astype(float) ** 2).sum(axis=1) - 2 * rows.of_truth() + 1
    # Two classes count one error twice; scikit-learn halves it too.
    return rows.mean(errors.clip(0)) / (2 if rows.predicted.shape[1] == 2 else 1)


def _squared_error(rows: ScoredRows) -> Array:
    return rows.mean((rows.truth - rows.predicted) ** 2)


def _rmsle(rows: ScoredRows) -> Array:
    return rows.mean((rows.log(1 + rows.truth) - rows.log(1 + rows.predicted.clip(0))) ** 2) ** 0.5


def _pinball(rows: ScoredRows) -> Array:
    shortfall = rows.truth - rows.predicted
    return rows.mean(shortfall * (rows.metric.quantile - (shortfall < 0)))


@dataclass(frozen=True)
class Formula:
    title: str
    task: Task
    compute: Callable[[ScoredRows], Array]
    sign: int
    """1 where higher is better, -1 where lower is."""
    bounds: tuple[float, float] = (0, math.inf)
    needs: Needs = "point"
    classes_count_alike: bool = False
    """Whether a rare class counts as much as a common one, so that its few rows set the uncertainty."""


def _of_classes(
    title: str, compute: Callable[[ScoredRows], Array], needs: Needs = "point", low: float = 0
) -> Formula:
    """A score that rises to 1, and in which a rare class counts as much as a common one."""
    return Formula(title, "classification", compute, 1, (low, 1), needs, classes_count_alike=True)


METRICS = {
    "accuracy": Formula(
        "accuracy", "classification", lambda rows: rows.mean(rows.truth == rows.predicted), 1, (0, 1)
    ),
    "balanced_accuracy": _of_classes("balanced accuracy", _balanced_accuracy),
    "f1_macro": _of_classes("macro F1", _f1_macro),
    "roc_auc": _of_classes("ROC AUC", lambda rows: rows.roc_auc(), "scores"),
    "log_loss": Formula("log loss", "classification", _log_loss, -1, needs="probabilities"),
    "brier": Formula("Brier score", "classification", _brier, -1, (0, 2), "probabilities"),
    "average_precision": _of_classes("average precision", lambda rows: rows.average_precision(), "scores"),
    "precision": _of_classes("precision", _precision),
    "recall": _of_classes("recall", _recall),
    "f1": _of_classes("F1", _f1),
    "mcc": _of_classes("MCC", _mcc, low=-1),
    "cost": Formula("cost per row", "classification", lambda rows: rows.mean(rows.costs()), -1),
    "rmse": Formula("RMSE", "regression", lambda rows: _squared_error(rows) ** 0.5, -1),
    "mae": Formula("MAE", "regression", lambda rows: rows.mean(abs(rows.truth - rows.predicted)), -1),
    "r2": Formula(
        "R²", "regression", lambda rows: 1 - _squared_error(rows) / rows.variance(), 1, (-math.inf, 1)
    ),
    "rmsle": Formula("RMSLE", "regression", _rmsle, -1),
    "mape": Formula("MAPE", "regression", lambda rows: rows.mean(abs(1 - rows.predicted / rows.truth)), -1),
    "pinball": Formula("pinball loss", "regression", _pinball, -1),
}


@dataclass(frozen=True)
class Metric:
    """A metric with a dataset's settings. It can be stored, and can be part of a key."""

    name: str
    """A key of `METRICS`, or the import path of a scikit-learn scorer."""
    positive: int | None = None
    """The positive class's position. None in regression, and among several classes unless one is named."""
    costs: tuple[tuple[float, ...], ...] | None = None
    """Actual classes by predicted ones."""
    quantile: float = 0.5
    classes: tuple[str, ...] = ()
    label_type: str | None = None
    """What the source declares the classes to be, which a scorer's `pos_label` must match."""

    @property
    def is_scorer(self) -> bool:
        return self.name not in METRICS

    @property
    def title(self) -> str:
        return self.name.rpartition(".")[2] if self.is_scorer else METRICS[self.name].title

    @property
    def sign(self) -> int:
        """1 where higher is better, as it is for every scorer, and -1 where lower is."""
        return 1 if self.is_scorer else METRICS[self.name].sign

    @property
    def bounds(self) -> tuple[float, float]:
        if self.name == "cost" and self.costs:
            return min(map(min, self.costs)), max(map(max, self.costs))
        return (-math.inf, math.inf) if self.is_scorer else METRICS[self.name].bounds

    def named(self, name: str) -> "Metric":
        """Another metric, with the same settings."""
        return dataclasses.replace(self, name=name)


def _is_a_metric(name: str) -> str:
    parts = name.split(".")
    if name not in METRICS and not (len(parts) > 1 and all(map(str.isidentifier, parts))):
        raise invalid("", f"there is no metric {name!r}. {suggest(name, METRICS)}")
    return name


MetricName = Annotated[str, AfterValidator(_is_a_metric), Field(examples=list(METRICS))]
Label = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, bool) else given)]
Cost = Annotated[float, Field(allow_inf_nan=False)]


class MetricSettings(Settings):
    """What ranks a dataset's models."""

    metric: MetricName | None = None
    """The metric that ranks, or a scorer's import path. By default `rmse`, `accuracy`, or `roc_auc` where
    one class holds over two thirds of the rows."""
    positive: Label | None = None
    """The class to find. By default the rarer of two."""
    costs: dict[Label, Cost | dict[Label, Cost]] | None = None
    """What mistakes cost, as `{false_negative: 10, false_positive: 1}` or as `{ACTUAL: {PREDICTED: 10}}`.
    A mistake that is not named costs 1. The metric is then `cost` by default."""
    quantile: float | None = Field(None, gt=0, lt=1)
    """The quantile that `pinball` scores, 0.5 by default. The metric is then `pinball` by default."""

    @model_validator(mode="after")
    def _costs_have_one_form(self) -> Any:
        cells = [key for key, cost in (self.costs or {}).items() if not isinstance(cost, dict)]
        for key in cells:
            if key not in COST_CELLS:
                raise invalid(f"costs.{key}", f"there is no such cost. {suggest(key, COST_CELLS)}")
        if 0 < len(cells) < len(self.costs or ()):
            raise invalid("costs", f"give either {cells[0]} and its like, or costs by class, not both.")
        return self


@dataclass(frozen=True)
class TargetSummary:
    """What the choice of a metric needs to know of a target."""

    task: Task
    classes: tuple[str, ...] = ()
    class_rows: tuple[int, ...] = ()
    """Without the rows of a fixed test file."""
    has_negative: bool = False
    has_zero: bool = False
    label_type: str | None = None


def choose_metric(
    settings: MetricSettings, target: TargetSummary, study_metrics: Sequence[str] = ()
) -> Metric:
    """A dataset's ranking metric. Where it implies none, the first of the study's that suits it."""
    for setting, task in (
        ("positive", "classification"),
        ("costs", "classification"),
        ("quantile", "regression"),
    ):
        if getattr(settings, setting) is not None and target.task != task:
            raise SettingError(setting, f"this is for {task}, not {target.task}. Remove it, or set `task`.")
    positive = _positive(settings.positive, target)
    costs = _cost_matrix(settings.costs, target.classes, positive) if settings.costs else None
    metric = Metric("", positive, costs, settings.quantile or 0.5, target.classes, target.label_type)
    implied = "cost" if costs else "pinball" if settings.quantile else None
    suited = next((name for name in study_metrics if not _objection(metric.named(name), target)), None)
    metric = metric.named(settings.metric or implied or suited or _default_name(target))
    if objection := _objection(metric, target):
        raise SettingError("metric", objection)
    return metric


def reported_metrics(ranking: Metric, target: TargetSummary) -> list[Metric]:
    """Every metric that says something of its own about this target."""
    # With no positive class, F1 is macro F1 and recall is balanced accuracy. A median's pinball is half MAE.
    skipped = {"f1", "recall"} if ranking.positive is None else set()
    skipped |= {"pinball"} if ranking.quantile == 0.5 else set()
    skipped |= {"average_precision"} if len(target.classes) > MANY_CLASSES else set()
    metrics = [ranking.named(name) for name in METRICS if name == ranking.name or name not in skipped]
    return [metric for metric in metrics if not _objection(metric, target)] + [ranking] * ranking.is_scorer


def _default_name(target: TargetSummary) -> str:
    if target.task == "regression":
        return "rmse"
    return "roc_auc" if max(target.class_rows) > UNEVEN_SHARE * sum(target.class_rows) else "accuracy"


def _objection(metric: Metric, target: TargetSummary) -> str:
    name = metric.name
    if not metric.is_scorer and METRICS[name].task != target.task:
        choices = ", ".join(key for key, formula in METRICS.items() if formula.task == target.task)
        return f"{name} does not score {target.task}. Choose from {choices}, or set `task`."
    if name == "cost" and not metric.costs:
        return "cost needs `costs`, such as {false_negative: 10, false_positive: 1}."
    if name == "rmsle" and target.has_negative:
        return "rmsle takes logarithms, and the target has negative values. Use rmse or mae."
    if name == "mape" and target.has_zero:
        return "mape divides by the target, which is 0 in some rows. Use rmsle or mae."
    return ""


def _positive(label: str | None, target: TargetSummary) -> int | None:
    if label is not None:
        return _class_position(label, target.classes, "positive")
    if len(target.classes) != 2:
        return None
    # Of two even classes, the one that sorts last, as in scikit-learn.
    return max((0, 1), key=lambda at: (-target.class_rows[at], target.classes[at]))


def _class_position(label: str, classes: Sequence[str], place: str) -> int:
    """YAML reads yes as true and 1.0 as a number, so a label may not be spelt as its class is."""

    def meaning(text: str) -> str | float:
        folded = text.strip().casefold()
        try:
            return float({"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}.get(folded, folded))
        except ValueError:
            return folded

    if label in classes:
        return classes.index(label)
    matches = [at for at, own in enumerate(classes) if meaning(own) == meaning(label)]
    if len(matches) != 1:
        raise SettingError(place, f"the target has no class {label!r}. {suggest(label, classes)}")
    return matches[0]


def _cost_matrix(
    given: Mapping[str, float | Mapping[str, float]], classes: Sequence[str], positive: int | None
) -> tuple[tuple[float, ...], ...]:
    positions = range(len(classes))
    matrix = [[float(actual != predicted) for predicted in positions] for actual in positions]
    for key, costs in given.items():
        if isinstance(costs, Mapping):
            row = matrix[_class_position(key, classes, "costs")]
            for label, cost in costs.items():
                row[_class_position(label, classes, f"costs.{key}")] = cost
        elif positive is None:
            raise SettingError(
                f"costs.{key}",
                f"the target has {len(classes)} classes. Name one as `positive`, or give the costs by class, "
                f"as in {{{classes[0]}: {{{classes[1]}: 10}}}}.",
            )
        else:
            for actual in positions:
                for predicted in positions:
                    if (actual == positive, predicted == positive) == COST_CELLS[key]:
                        matrix[actual][predicted] = costs
    return tuple(map(tuple, matrix))
