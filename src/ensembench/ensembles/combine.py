"""Learning an ensemble from its members' stored outcomes, on one split."""

from collections.abc import Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import TypeVar

from ensembench.config.ensembles import EnsembleRecipe
from ensembench.data.table import Table
from ensembench.ensembles.contract import Combiner, Evidence
from ensembench.errors import NotApplicableError
from ensembench.metrics.formulas import score_all
from ensembench.models.fitted import mean_prediction
from ensembench.models.stopwatch import Stopwatch
from ensembench.splits import plotted
from ensembench.splits.split import Split
from ensembench.store.arrays import Array
from ensembench.store.outcomes import Outcome, Prediction

T = TypeVar("T")

MAX_MEMBERS_LEFT_OUT = 20
MAX_REFITTED_VALUES = 40_000


def learn(mix: EnsembleRecipe, evidence: Evidence) -> Combiner:
    return resolve_name(f"ensembench.ensembles.{mix.traits.learner}")(mix, evidence)


def usable_members(mix: EnsembleRecipe, members: Sequence[Outcome]) -> list[int]:
    """The positions of the members to combine. One that is named but unusable raises."""
    if mix.task == "regression" and not mix.traits.regression:
        raise NotApplicableError(f"{mix.kind} is defined only for classification.")
    usable = [
        number for number, member in enumerate(members) if member.status == "ok" and _suits(mix, member)
    ]
    if not usable or (len(usable) < len(members) and not mix.lenient):
        needs = (
            "probabilities" if mix.traits.needs == "probabilities" else "probabilities or a decision function"
        )
        raise NotApplicableError(f"{mix.kind} needs {needs} from each of its members.")
    return usable


def _suits(mix: EnsembleRecipe, member: Outcome) -> bool:
    if mix.task == "regression" or mix.traits.needs == "labels":
        return True
    given = next(iter(member.predictions.values()))
    return given.probabilistic if mix.traits.needs == "probabilities" else given.scores is not None


def evidence_of(
    mix: EnsembleRecipe, members: Sequence[Outcome], table: Table, rows: Array, seed: int
) -> Evidence:
    predictions = [member.predictions["validation"] for member in members] if mix.learns else []
    return Evidence(table, rows, predictions, len(members), seed)


def run_ensemble(
    mix: EnsembleRecipe, candidates: Sequence[Outcome], table: Table, split: Split, explains: bool
) -> Outcome:
    """With `explains`, also score the ensemble without each member in turn."""
    usable = usable_members(mix, candidates)
    members = [candidates[number] for number in usable]
    evidence = evidence_of(mix, members, table, split.validation, split.seed)
    stopwatch = Stopwatch()
    combiner = learn(mix, evidence)
    fit_seconds = stopwatch.lap()
    shares = None if combiner.shares is None else tuple(combiner.shares.tolist())
    if mix.kind == "tuned" and shares:
        chosen = members[shares.index(1)]
        return replace(
            chosen, fit_seconds=fit_seconds, predict_seconds=0, members=tuple(usable), weights=shares
        )

    def outputs(rows: str) -> list[Prediction]:
        return [
            member.averaged[rows] if mix.traits.averages and member.averaged else member.predictions[rows]
            for member in members
        ]

    predictions = {"test": combiner.apply(outputs("test"), table.columns[split.test])}
    predict_seconds = stopwatch.lap()
    if "grid" in members[0].predictions and (grid := plotted.grid(table)) is not None:
        predictions["grid"] = combiner.apply(outputs("grid"), grid)
    explains = explains and 1 < len(members) <= MAX_MEMBERS_LEFT_OUT
    refits = _is_cheap_to_learn(mix, evidence)
    return Outcome(
        predictions=predictions,
        fit_seconds=fit_seconds,
        predict_seconds=predict_seconds,
        rows_learnt=len(split.validation) if mix.learns else 0,
        out_of_bag=getattr(combiner, "out_of_bag", None),
        members=tuple(usable),
        weights=shares,
        without=_without_each(mix, combiner, evidence, outputs("test"), split, refits) if explains else (),
        without_is_exact=refits,
    )


def _is_cheap_to_learn(mix: EnsembleRecipe, evidence: Evidence) -> bool:
    values = len(evidence.rows) * evidence.members * max(evidence.classes - 1, 1)
    return mix.blender is None or (mix.blender.kind == "linear" and values <= MAX_REFITTED_VALUES)


def _without_each(
    mix: EnsembleRecipe,
    combiner: Combiner,
    evidence: Evidence,
    outputs: list[Prediction],
    split: Split,
    refits: bool,
) -> tuple[dict[str, float], ...]:
    table = evidence.table
    values, truth = table.columns[split.test], table.target[split.test]
    weights = table.weights_of(split.test)
    scores = []
    for gone, own in enumerate(outputs):
        others = _omit(outputs, gone)
        if refits:
            fewer = replace(evidence, predictions=_omit(evidence.predictions, gone), members=len(others))
            smaller = replace(mix, weights=None if mix.weights is None else tuple(_omit(mix.weights, gone)))
            prediction = learn(smaller, fewer).apply(others, values)
        else:
            stand_in = mean_prediction(others, evidence.classes)
            if own.scores is None or stand_in.scores is None:
                stand_in = replace(own, point=stand_in.point)
            prediction = combiner.apply([*others[:gone], stand_in, *others[gone:]], values)
        scores.append(score_all(table.task, truth, prediction, weights))
    return tuple(scores)


def _omit(items: Sequence[T], position: int) -> list[T]:
    return [*items[:position], *items[position + 1 :]]
