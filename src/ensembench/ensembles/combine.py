"""Learning an ensemble from its members' stored predictions, and what is stored of it on one split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import TypeVar

import numpy as np

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.config.metrics import Metric
from ensembench.data.table import Table
from ensembench.decisions.held_out import HeldOut
from ensembench.ensembles.combiner import Combiner, MemberPredictions
from ensembench.ensembles.custom import CustomCombiner, fit_custom
from ensembench.ensembles.selection import BestMember
from ensembench.ensembles.stacking import Blend
from ensembench.errors import SettingError
from ensembench.features.memo import Stopwatch
from ensembench.metrics.compute import score_rows
from ensembench.models.fitted import mean_prediction
from ensembench.splits import plotted, varied
from ensembench.splits.split import Split
from ensembench.store.outcomes import Outcome, Prediction, join_predictions

T = TypeVar("T")

CROSS_FITTING_FOLDS = 3
MAX_MEMBERS_LEFT_OUT = 20
MAX_RELEARNT_VALUES = 40_000


def learn(recipe: EnsembleRecipe, members: MemberPredictions) -> Combiner:
    combiner = resolve_name(recipe.combiner)
    if isinstance(combiner, type):
        return fit_custom(combiner, members, recipe.options)
    parts = {"metric": recipe.metric, "blender": recipe.blender}
    return combiner(members, **recipe.options, **{name: part for name, part in parts.items() if part})


def cross_fitted(recipe: EnsembleRecipe, members: MemberPredictions, combiner: Combiner) -> Prediction | None:
    """The ensemble's predictions for the held-out rows, each by a combiner that did not learn from it.

    None where the rows are too few to divide. `combiner` is the one that learnt from them all.
    """
    held = members.held
    if not len(held):
        return None
    # Other folds might pick another candidate, whose probabilities would need another calibration.
    if not recipe.learns or isinstance(combiner, BestMember):
        return combiner.apply(members.predictions, held.columns)
    if isinstance(combiner, Blend) and combiner.held_out:
        return combiner.held_out
    folds, parts = held.folds(CROSS_FITTING_FOLDS), []
    for fold in np.unique(folds):
        own, others = members.take(np.flatnonzero(folds == fold)), members.take(np.flatnonzero(folds != fold))
        if not others.held.weights.any():
            return None
        try:
            parts.append(learn(recipe, others).apply(own.predictions, own.held.columns))
        except (ValueError, SettingError):  # It worked on all the rows, so these are too few for it.
            return None
    return join_predictions(parts).take(np.argsort(np.argsort(folds, kind="stable")))


def run_ensemble(
    recipe: EnsembleRecipe, members: Mapping[str, Outcome], table: Table, split: Split, explains: bool
) -> Outcome:
    """With `explains`, also score the ensemble without each member in turn.

    A member that failed on any split is given as failed on all, so that every split scores the same ensemble.
    """
    if recipe.task == "regression" and not recipe.traits.regression:
        return Outcome("not_applicable", f"{recipe.kind} is defined only for classification.")
    faults = [_fault(recipe, name, outcome) for name, outcome in members.items()]
    usable = tuple(number for number, fault in enumerate(faults) if fault is None)
    if not usable or (any(faults) and not recipe.skips_members):
        return min(filter(None, faults), key=lambda fault: fault.status != "failed")
    outcomes = [outcome for outcome, fault in zip(members.values(), faults, strict=True) if fault is None]
    return replace(_combine(recipe, outcomes, table, split, explains), members=usable)


def _fault(recipe: EnsembleRecipe, name: str, member: Outcome) -> Outcome | None:
    """What becomes of an ensemble that cannot do without this member, if the member cannot be used."""
    if member.status == "not_applicable":
        return Outcome("not_applicable", f"Its member {name} does not apply: {member.reason}")
    if member.status != "ok":
        return Outcome("failed", f"its member {name} failed")
    given, needs, lack = member.predictions["test"], recipe.traits.needs, ""
    if recipe.learns and "validation" not in member.predictions:
        lack = "predictions for the validation rows"
    elif recipe.task == "classification" and needs == "probabilities" and not given.probabilistic:
        lack = "probabilities"
    elif recipe.task == "classification" and needs == "scores" and given.scores is None:
        lack = "probabilities or a decision function"
    return Outcome("not_applicable", f"{recipe.kind} needs {lack}, which {name} lacks.") if lack else None


def _combine(
    recipe: EnsembleRecipe, outcomes: Sequence[Outcome], table: Table, split: Split, explains: bool
) -> Outcome:
    def outputs(rows: str) -> list[Prediction]:
        return [
            own.averaged[rows] if recipe.averages and rows in own.averaged else own.predictions[rows]
            for own in outcomes
        ]

    def all_have(rows: str) -> bool:
        return all(rows in own.predictions for own in outcomes)

    if all_have("validation"):
        members = MemberPredictions(HeldOut(table, split.validation), outputs("validation"), split.seed)
    else:
        none = [own.take(slice(0)) for own in outputs("test")]
        members = MemberPredictions(HeldOut(table, split.validation[:0]), none, split.seed)
    stopwatch = Stopwatch()
    combiner = learn(recipe, members)
    fit_seconds = stopwatch.lap()
    weights = None if combiner.weights is None else tuple(combiner.weights.tolist())
    if isinstance(combiner, BestMember):
        chosen = outcomes[int(combiner.weights.argmax())]
        return replace(chosen, fit_seconds=fit_seconds, predict_seconds=0, weights=weights)
    predictions = {"test": combiner.apply(outputs("test"), table.columns[split.test])}
    predict_seconds = stopwatch.lap()
    if validation := cross_fitted(recipe, members, combiner):
        predictions["validation"] = validation
    if all_have("grid") and (grid := plotted.grid(table)) is not None:
        predictions["grid"] = combiner.apply(outputs("grid"), grid)
    if all_have("varied") and (columns := varied.rows(table, split)) is not None:
        predictions["varied"] = combiner.apply(outputs("varied"), columns)
    explains = explains and 1 < len(outcomes) <= MAX_MEMBERS_LEFT_OUT
    return Outcome(
        predictions=predictions,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        rows_learnt=len(members.held) if recipe.learns else 0,
        out_of_bag=getattr(combiner, "out_of_bag", None),
        weights=weights,
        without=_without_each(recipe, combiner, members, outputs("test"), split) if explains else (),
        without_is_exact=_is_cheap_to_learn(recipe, combiner, members),
    )


def _is_cheap_to_learn(recipe: EnsembleRecipe, combiner: Combiner, members: MemberPredictions) -> bool:
    values = len(members.held) * len(members.predictions) * max(members.held.classes - 1, 1)
    if recipe.kind == "stacking":
        return (recipe.blender is None or recipe.blender.kind == "linear") and values <= MAX_RELEARNT_VALUES
    return not isinstance(combiner, CustomCombiner)


def _without_each(
    recipe: EnsembleRecipe,
    combiner: Combiner,
    members: MemberPredictions,
    outputs: list[Prediction],
    split: Split,
) -> tuple[dict[str, float], ...]:
    table, scores = members.held.table, []
    columns = table.columns[split.test]
    for gone, own in enumerate(outputs):
        others = _omit(outputs, gone)
        if recipe.sparse and combiner.weights is not None and not combiner.weights[gone]:
            prediction = combiner.apply(outputs, columns)
        elif _is_cheap_to_learn(recipe, combiner, members):
            options = dict(recipe.options)
            if "weights" in options:
                options["weights"] = _omit(options["weights"], gone)
            fewer = replace(members, predictions=_omit(members.predictions, gone))
            prediction = learn(replace(recipe, options=options), fewer).apply(others, columns)
        else:
            stand_in = mean_prediction(others, members.held.classes)
            if own.scores is None or stand_in.scores is None:
                stand_in = replace(own, point=stand_in.point)
            prediction = combiner.apply([*others[:gone], stand_in, *others[gone:]], columns)
        scores.append(_score_all(table, split, prediction))
    return tuple(scores)


def _score_all(table: Table, split: Split, prediction: Prediction) -> dict[str, float]:
    """By the metrics that take no settings, so that ranking by another one recombines nothing."""
    names = ("accuracy", "roc_auc", "log_loss", "brier") if table.classes else ("rmse", "mae", "r2")
    scores = {name: score_rows(table, Metric(name), split.test, prediction) for name in names}
    return {name: value for name, value in scores.items() if not np.isnan(value)}


def _omit(items: Sequence[T], position: int) -> list[T]:
    return [*items[:position], *items[position + 1 :]]
