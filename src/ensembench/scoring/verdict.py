"""The verdict: plain sentences that claim no more than the comparisons show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ensembench.config import wording
from ensembench.config.base import BASELINE
from ensembench.config.wording import counted, duration, listed, p_clause
from ensembench.scoring.comparisons import Contest, best_of_each, largest_losses
from ensembench.scoring.evaluation import Comparison, Evaluation, ScoredModel

CHEAPER = 0.5
"""A model is cheaper when it takes at most this share of the winner's time."""
SCORE_MARGIN = 0.01
LOSS_MARGIN = 0.02
"""A share of the winner's loss, for the metrics that have no fixed scale."""
POOR_CALIBRATION = 0.05
MAX_RIVALS = 10


@dataclass(frozen=True)
class Case:
    evaluation: Evaluation
    contest: Contest
    margin: float | None

    @property
    def winner(self) -> ScoredModel:
        return self.contest.winner

    @property
    def nothing_learnt(self) -> bool:
        return BASELINE in self.contest.samples and not self.evaluation.beats_baseline

    def number(self, value: float) -> str:
        return wording.number(value, self.evaluation.decimals)

    def with_role(self, *roles: str) -> list[ScoredModel]:
        return [scored for scored in self.contest.ranked if scored.role in roles]

    def gap(self, comparison: Comparison) -> str:
        """The size of a difference, with its interval as seen from whichever model is ahead."""
        flip = -1 if comparison.difference < 0 else 1
        low, high = sorted([flip * comparison.low, flip * comparison.high])
        size, interval = (
            self.number(abs(comparison.difference)),
            wording.span(low, high, self.evaluation.decimals),
        )
        if math.isnan(low):
            return size
        if low > 0 and comparison.outcome == "unclear":
            return f"{size} ({interval} for this pair alone, but {p_clause(comparison.p)} after adjustment)"
        return f"{size} ({interval}, {p_clause(comparison.p)})"


def write_verdict(
    evaluation: Evaluation, contest: Contest | None, margin: float | None
) -> tuple[tuple[str, ...], int]:
    """The sentences, and how many of the first are the gist."""
    if contest is None:
        return ("No model has a score, so there is no verdict. The leaderboard gives each one's reason.",), 1
    case = Case(evaluation, contest, margin)
    if len(contest.ranked) == 1 and case.winner.name == BASELINE:
        only = f"Only the baseline has a score ({_score(case)}), so there is nothing to compare."
        return tuple(filter(None, [only, _missing(case)])), 1
    order: Sequence[Callable[[Case], str]]
    details: Sequence[Callable[[Case], str]]
    if case.nothing_learnt:
        order, details = (_baseline, _best, _overlap), (_selection, _rows, _undefined, _missing)
    else:
        order, details = (_best, _rivals, _baseline, _overlap), DETAILS
    gist = [sentence for part in order if (sentence := part(case))]
    return (*gist, *(sentence for part in details if (sentence := part(case)))), len(gist)


def _score(case: Case) -> str:
    best = case.winner
    interval = f"95% interval {wording.span(best.low, best.high, case.evaluation.decimals)}"
    if math.isnan(best.low):
        interval = "too few test rows for an interval"
    elif best.low == best.high:
        interval = "the same on all test rows, so its uncertainty cannot be measured"
    return f"{case.contest.judge.title} {case.number(best.mean)}; {interval}"


def _best(case: Case) -> str:
    if case.winner.name == BASELINE:
        return f"The baseline itself has the best score ({_score(case)})."
    if case.nothing_learnt:
        return f"The best score is that of {case.winner.name} ({_score(case)}), which may be luck."
    tied = [scored.name for scored in case.contest.ranked[1:] if scored.rank == 1]
    level = f", level with {listed(tied)}" if tied else ""
    return f"The best model is {case.winner.name} ({_score(case)}){level}."


def _rivals(case: Case) -> str:
    if rivals := case.evaluation.rivals:
        names = listed(rivals, MAX_RIVALS, "or")
        return f"These data cannot tell it from {names}; that does not make them equal."
    return "It is better than every other model." if len(case.contest.ranked) > 2 else ""


def _baseline(case: Case) -> str:
    evaluation = case.evaluation
    if BASELINE not in case.contest.samples:
        return "The baseline has no score, so no model could be tested against it."
    level = case.number(evaluation.model(BASELINE).mean)
    if case.nothing_learnt:
        hurdle = {"f1_macro": " and random guessing", "mae": " and the median"}.get(evaluation.metric, "")
        return (
            f"Nothing beats the baseline: no model is clearly better than a constant prediction "
            f"({case.contest.judge.title} {level}){hurdle}."
        )
    beating, others = evaluation.beats_baseline, len(case.contest.ranked) - 1
    who = f"{len(beating)} of {others} models beat"
    if len(beating) == others > 1:
        who = "Both models beat" if others == 2 else f"All {others} models beat"
    elif len(beating) == 1:
        who = "It beats" if others == 1 else f"Only {beating[0]} beats"
    lead = evaluation.comparison(case.winner.name, BASELINE)
    by = f"{'; the best is ahead' if others > 1 else ''} by {case.gap(lead)}" if lead else ""
    return f"{who} the baseline ({level}){by}."


def _overlap(case: Case) -> str:
    design = case.evaluation.design
    if not design.repeated_test_rows:
        return ""
    overlap = f"Training rows reappear in {design.repeated_test_rows:,} of the {design.test_rows:,} test rows"
    if math.isnan(case.winner.unseen_score):
        return f"{overlap}, and too few are left to score without them."
    return f"{overlap}; without them {case.winner.name} scores {case.number(case.winner.unseen_score)}."


def _selection(case: Case) -> str:
    corrected = case.evaluation.corrected_score
    if math.isnan(corrected) or case.winner.name == BASELINE:
        return ""
    among = f"the best of {len(case.contest.ranked)}"
    if case.number(corrected) == case.number(case.winner.mean):
        return f"Correcting for its being picked as {among} leaves its score at {case.number(corrected)}."
    return f"Being {among} flatters a score: corrected for that selection, it is {case.number(corrected)}."


def _duel(case: Case, first: list[ScoredModel], second: list[ScoredModel], act: str, rival: str) -> str:
    if not first or not second:
        return ""
    result = best_of_each(case.contest, first, second, case.evaluation.comparisons)
    ahead = case.contest.judge.sign * result.difference > 0
    outcome = {"better": "beat", "worse": "lost to", "unclear": "did not clearly beat"}[result.outcome]
    if result.difference == 0:
        return f"{act} did not beat {rival}: {result.model} and {result.reference} have the same score."
    side = "ahead of" if ahead else "behind"
    return f"{act} {outcome} {rival}: {result.model} is {side} {result.reference} by {case.gap(result)}."


def _against_single(case: Case) -> str:
    singles = case.with_role("single")
    is_tree = bool(singles) and singles[0].kind == "tree"
    rival = "the best single model, a tree" if is_tree else "the best single model"
    return _duel(case, case.with_role("learner", "combiner"), singles, "Ensembling", rival)


def _against_tree(case: Case) -> str:
    singles = case.with_role("single")
    trees = [scored for scored in singles if scored.kind == "tree"]
    if trees[:1] == singles[:1]:
        return ""
    return _duel(case, case.with_role("learner", "combiner"), trees, "Ensembling", "the single tree")


def _against_members(case: Case) -> str:
    combiners, models = case.with_role("combiner"), case.with_role("single", "learner")
    if (
        combiners[:1] == case.with_role("learner", "combiner")[:1]
        and models[:1] == case.with_role("single")[:1]
    ):
        return ""  # The sentence on the best single model has compared this very pair.
    return _duel(case, combiners, models, "Voting and stacking", "the best model on its own")


def _cheaper(case: Case) -> str:
    best = case.winner
    cheaper = [
        scored
        for scored in case.contest.ranked[1:]
        if scored.name != BASELINE and scored.seconds < CHEAPER * best.seconds
    ]
    if not cheaper:
        return ""
    margin = case.margin or (SCORE_MARGIN if case.contest.judge.sign > 0 else LOSS_MARGIN * best.mean)
    within = f"the margin of {case.number(margin)}"
    bounds = largest_losses(case.contest, cheaper)
    if safe := [(s, bound) for s, bound in zip(cheaper, bounds, strict=True) if bound <= margin]:
        choice, bound = min(safe, key=lambda pair: pair[0].seconds)
        return (
            f"A cheaper choice is {choice.name} ({duration(choice.seconds)} to fit and predict, against "
            f"{duration(best.seconds)}): it loses at most {case.number(bound)}, within {within}."
        )
    for scored, bound in zip(cheaper, bounds, strict=True):
        loss = case.contest.difference(best.name, scored.name)
        if not min(case.contest.judge.sign * loss.low, case.contest.judge.sign * loss.high) > margin:
            could = (
                f"up to {case.number(bound)}, more than {within}" if math.isfinite(bound) else "any amount"
            )
            return (
                "There is too little data to recommend a cheaper model: "
                f"the closest, {scored.name}, could lose {could}."
            )
    return f"Every model that takes under half its time loses more than {within}."


def _probabilities(case: Case) -> str:
    evaluation, best = case.evaluation, case.winner
    if evaluation.task == "regression":
        return ""
    if "log_loss" not in best.means:
        return f"The winner, {best.name}, gives no probabilities."
    faults = []
    constant = next((s.means.get("log_loss") for s in case.with_role("baseline")), None)
    if constant is not None and best.means["log_loss"] > constant:
        loss = wording.number(best.means["log_loss"])
        faults.append(f"its log loss, {loss}, is worse than the baseline's, {wording.number(constant)}")
    calibration = evaluation.inspection.calibration
    if calibration and calibration.error - calibration.error_by_chance > POOR_CALIBRATION:
        lean = ""
        if abs(calibration.overconfidence) > calibration.error / 2:
            lean = "are too sure, and " if calibration.overconfidence > 0 else "are too cautious, and "
        faults.append(f"they {lean}miss the observed frequencies by {calibration.error:.2f} on average")
    if not faults:
        return ""
    return f"The probabilities of {best.name} are poor: {'; '.join(faults)}. Calibrate them before use."


def _rows(case: Case) -> str:
    design = case.evaluation.design
    each = "On each split, models" if design.splits > 1 else "Models"
    sentence = f"{each} learnt from {counted(design.train_rows, 'row')}"
    if blended := max((scored.rows_learnt for scored in case.with_role("combiner")), default=0):
        source = "out-of-fold predictions for" if design.out_of_fold else "another"
        sentence += f", and blenders and vote weights from {source} {blended:,}"
    return f"{sentence}; {design.test_rows:,} were kept for the test."


def _undefined(case: Case) -> str:
    design = case.evaluation.design
    if design.scored_splits == design.splits:
        return ""
    title = case.contest.judge.title
    return (
        f"Only {design.scored_splits} of the {design.splits} splits count: {title} is undefined on the rest."
    )


def _missing(case: Case) -> str:
    failed = [failure.model for failure in case.evaluation.failures if failure.analysis is None]
    return f"The verdict leaves out {listed(failed)}, which did not finish." if failed else ""


DETAILS = (
    _selection,
    _against_single,
    _against_tree,
    _against_members,
    _cheaper,
    _probabilities,
    _rows,
    _undefined,
    _missing,
)
