"""The verdict: plain sentences that claim no more than the evaluation shows."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ensembench.config import wording
from ensembench.config.base import BASELINE
from ensembench.config.wording import capitalised, counted, listed
from ensembench.scoring.evaluation import Comparison, Evaluation, ScoredModel
from ensembench.scoring.recommendation import closest_rival

POOR_CALIBRATION = 0.05
MAX_NAMED = 3
NOTABLE_COST = 2
"""Times that differ by less may do so because of the machine."""


def with_verdict(evaluation: Evaluation, identifier: str | None) -> Evaluation:
    """Its gist is what to use, what is ruled out and what is open, and any doubt about the score itself."""
    if evaluation.best is None:
        gist = ["No model has a score, so there is no verdict. The leaderboard gives each one's reason."]
        return replace(evaluation, verdict=tuple(gist), brief=1)
    if evaluation.winner is None:
        gist, details = _nothing_learnt(evaluation), []
    else:
        winner = evaluation.model(evaluation.winner)
        gist = [_use(evaluation, winner), _ruled_out(evaluation), _open(evaluation, winner)]
        gist.append(_unseen_identifiers(evaluation, identifier))
        details = [
            _alternative(evaluation),
            _why_not_the_top(evaluation, winner),
            _coverage(evaluation),
            *_ensembling(evaluation),
            _baseline(evaluation),
            _selection(evaluation),
            _probabilities(evaluation, winner),
        ]
    gist = list(filter(None, [*gist, _overlap(evaluation)]))
    details += [_rows(evaluation), _undefined(evaluation), _missing(evaluation)]
    return replace(evaluation, verdict=(*gist, *filter(None, details)), brief=len(gist))


def _number(evaluation: Evaluation, value: float) -> str:
    return wording.number(value, evaluation.decimals)


def _size(evaluation: Evaluation, value: float) -> str:
    """A difference, which is never shown as 0 unless it is."""
    if value and not round(value, evaluation.decimals):
        return f"less than {_number(evaluation, 10.0**-evaluation.decimals)}"
    return _number(evaluation, abs(value))


def _interval(evaluation: Evaluation, low: float, high: float) -> str:
    if math.isnan(low):
        return " (too few test rows for an interval)"
    return (
        ""
        if _number(evaluation, low) == _number(evaluation, high)
        else f" ({wording.span(low, high, evaluation.decimals)})"
    )


def _score(evaluation: Evaluation, scored: ScoredModel) -> str:
    interval = _interval(evaluation, scored.low, scored.high) or " (the same on all test rows)"
    return f"{evaluation.ranking.title} {_number(evaluation, scored.mean)}{interval}"


def _labels(models: Sequence[ScoredModel]) -> str:
    return listed([scored.label for scored in models], MAX_NAMED)


def _are(models: Sequence[ScoredModel]) -> str:
    return "is" if len(models) == 1 else "are"


def _nothing_learnt(evaluation: Evaluation) -> list[str]:
    best, baseline = evaluation.ranked[0], evaluation.model(BASELINE)
    if len(evaluation.ranked) == 1:
        return [f"Only the baseline has a score, {_score(evaluation, baseline)}, so there is no verdict."]
    level = f"{evaluation.ranking.title} {_number(evaluation, baseline.mean)}"
    return [
        f"Nothing beats the baseline: no model is clearly better than a blind guess ({level}).",
        "The baseline itself has the top score."
        if best is baseline
        else f"The top score is that of {best.label}, {_score(evaluation, best)}, which may be luck.",
        "No model is recommended: look for more telling columns, or more rows.",
    ]


def _use(evaluation: Evaluation, winner: ScoredModel) -> str:
    design = evaluation.design
    if design.scored_splits == 1:
        return f"Use {winner.label}: as fitted here, expect {_score(evaluation, winner)}."
    return f"Use {winner.label}: expect {_score(evaluation, winner)}{' on later rows' * design.timed}."


def _ruled_out(evaluation: Evaluation) -> str:
    others = [own for own in evaluation.ranked if own.name not in (BASELINE, evaluation.winner)]
    worse = [own for own in others if own.standing == "worse"]
    fitted = " as fitted" * (evaluation.design.scored_splits == 1)
    if not worse:
        if evaluation.winner in evaluation.beats_baseline:
            return "It beats the baseline" + (", but no other model is ruled out." if others else ".")
        return "No other model is ruled out."
    if len(worse) <= MAX_NAMED:
        return f"That rules out {_labels(worse)}, which {_are(worse)} worse{fitted}."
    trees = [own for own in evaluation.singles if own.kind == "tree"]
    among = ", the single tree among them" if trees and trees[0] in worse else ""
    count = f"All {len(worse)}" if len(worse) == len(others) else f"{len(worse)} of the {len(others)}"
    return f"{count} other models are worse{fitted}{among}."


def _open(evaluation: Evaluation, winner: ScoredModel) -> str:
    rival = closest_rival(evaluation.ranked, winner)
    if rival is None:
        as_good = [
            own for own in evaluation.ranked if own.standing in ("best", "as_good") and own is not winner
        ]
        if not as_good:
            return "Nothing is left open."
        within = f", to within {_size(evaluation, evaluation.margin)}" if evaluation.margin else ""
        return f"Nothing is left open: {_labels(as_good)} {_are(as_good)} as good{within}."
    lead = evaluation.comparison(rival.name, winner.name)
    most = math.nan if lead is None else lead.high if evaluation.ranking.sign > 0 else -lead.low
    settle = f"; about {evaluation.rows_to_settle:,} rows would tell" if evaluation.rows_to_settle else ""
    if not most > 0 or not round(most, evaluation.decimals):
        return f"Still open: these rows cannot tell it from {rival.label}{settle}."
    ratio = rival.seconds / winner.seconds if winner.seconds else math.nan
    cost = f", at {_times(ratio)} the cost" if ratio >= NOTABLE_COST else ""
    return f"Still open: {rival.label} may be up to {_number(evaluation, most)} better{cost}{settle}."


def _times(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,.0f} times"


def _unseen_identifiers(evaluation: Evaluation, identifier: str | None) -> str:
    if math.isnan(evaluation.unseen_identifiers):
        return ""
    score = f"{evaluation.ranking.title} {_number(evaluation, evaluation.unseen_identifiers)}"
    return f"That score is for values of {identifier} that it has seen; for unseen ones, expect {score}."


def _overlap(evaluation: Evaluation) -> str:
    design, shown = evaluation.design, evaluation.model(str(evaluation.shown))
    if not design.repeated_test_rows:
        return ""
    overlap = f"Training rows reappear in {design.repeated_test_rows:,} of the {design.test_rows:,} test rows"
    if math.isnan(shown.unseen_score):
        return f"{overlap}, and too few are left to score without them."
    return f"{overlap}; without them {shown.label} scores {_number(evaluation, shown.unseen_score)}."


def _alternative(evaluation: Evaluation) -> str:
    if (cheap := evaluation.alternative) is None:
        return ""
    quicker = f", {_times(cheap.saving)} as quick" if cheap.saving >= NOTABLE_COST else ""
    loss = f"lose {_size(evaluation, cheap.loss)}" if cheap.loss > 0 else "lose nothing"
    at_most = f", and at most {_size(evaluation, cheap.high)}" if cheap.high > max(cheap.loss, 0) else ""
    label = evaluation.model(cheap.model).label
    return f"A cheaper choice is {label}{quicker}: it is likely to {loss}{at_most}."


def _why_not_the_top(evaluation: Evaluation, winner: ScoredModel) -> str:
    best = evaluation.ranked[0]
    if winner.rank == 1:
        return ""
    reasons = []
    if evaluation.metric != "brier" and winner.means.get("brier", math.inf) < best.means.get(
        "brier", math.inf
    ):
        reasons.append("gives better probabilities")
    if winner.estimated_seconds < best.estimated_seconds / 2:
        reasons.append("costs less")
    reason = " and ".join(reasons) or "does better on the splits that both have"
    lead = _size(evaluation, best.mean - winner.mean)
    return f"The top score is that of {best.label}, ahead by {lead}, but {winner.label} {reason}."


def _coverage(evaluation: Evaluation) -> str:
    if (coverage := evaluation.inspection.coverage) is None:
        return ""
    label = evaluation.model(str(evaluation.winner)).label
    intervals = f"The {coverage.level:.0%} prediction intervals of {label}"
    return f"{intervals} hold {coverage.overall:.0%} of the test rows."


def _ensembling(evaluation: Evaluation) -> list[str]:
    singles = evaluation.singles
    is_tree = bool(singles) and singles[0].kind == "tree"
    combiners = [own for own in evaluation.ensembles if own.role == "combiner"]
    learners = [own for own in evaluation.ensembles if own.role == "learner"]
    return [
        _duel(
            evaluation, evaluation.ensembling, "Ensembling", f"the best single model{', a tree' * is_tree}"
        ),
        "" if is_tree else _duel(evaluation, evaluation.against_tree, "Ensembling", "the single tree"),
        _duel(
            evaluation,
            evaluation.best_of_each(combiners, learners),
            "Among ensembles, votes and stacks",
            "bagging and boosting",
        ),
    ]


def _duel(evaluation: Evaluation, result: Comparison | None, act: str, rival: str) -> str:
    if result is None:
        return ""
    first, second = (evaluation.model(name).label for name in (result.model, result.reference))
    if result.difference == 0:
        return f"{act} did not beat {rival}: {first} and {second} have the same score."
    outcome = {"better": "beat", "worse": "lost to", "unclear": "did not clearly beat"}[result.outcome]
    side = "ahead of" if evaluation.ranking.sign * result.difference > 0 else "behind"
    return f"{act} {outcome} {rival}: {first} is {side} {second} by {_gap(evaluation, result)}."


def _gap(evaluation: Evaluation, comparison: Comparison) -> str:
    """The size of a difference, with its interval as seen from whichever model is ahead."""
    own = comparison.reversed() if comparison.difference < 0 else comparison
    interval = _interval(evaluation, own.low, own.high)
    if own.low > 0 and own.outcome == "unclear":
        interval = ", which could be chance among so many models"
    return _size(evaluation, own.difference) + interval


def _baseline(evaluation: Evaluation) -> str:
    if not any(own.name == BASELINE for own in evaluation.ranked):
        return "The baseline has no score, so no model could be tested against it."
    beating, others = evaluation.beats_baseline, len(evaluation.ranked) - 1
    who = f"{len(beating)} of {others} models beat"
    if len(beating) == others > 1:
        who = "Both models beat" if others == 2 else f"All {others} models beat"
    elif len(beating) == 1:
        who = "It beats" if others == 1 else f"Only {evaluation.model(beating[0]).label} beats"
    level = f"{evaluation.ranking.title} {_number(evaluation, evaluation.model(BASELINE).mean)}"
    return f"{who} the baseline, a guess that reads no column ({level})."


def _selection(evaluation: Evaluation) -> str:
    corrected, best = evaluation.corrected_score, evaluation.ranked[0]
    if math.isnan(corrected) or _number(evaluation, corrected) == _number(evaluation, best.mean):
        return ""
    return (
        f"Being the top of {len(evaluation.ranked)} flatters a score: corrected for that selection, "
        f"that of {best.label} is {_number(evaluation, corrected)}."
    )


def _probabilities(evaluation: Evaluation, winner: ScoredModel) -> str:
    if evaluation.task == "regression":
        return ""
    if "log_loss" not in winner.means:
        return f"The recommended model, {winner.label}, gives no probabilities."
    faults = []
    constant = next((own.means.get("log_loss") for own in evaluation.ranked if own.name == BASELINE), None)
    if constant is not None and winner.means["log_loss"] > constant:
        loss = wording.number(winner.means["log_loss"])
        faults.append(f"its log loss, {loss}, is worse than the baseline's, {wording.number(constant)}")
    calibration = evaluation.inspection.calibration
    if calibration and calibration.error - calibration.error_by_chance > POOR_CALIBRATION:
        lean = ""
        if abs(calibration.overconfidence) > calibration.error / 2:
            lean = "are too sure, and " if calibration.overconfidence > 0 else "are too cautious, and "
        faults.append(f"they {lean}miss the observed frequencies by {calibration.error:.2f} on average")
    return f"The probabilities of {winner.label} are poor: {'; '.join(faults)}." if faults else ""


def _rows(evaluation: Evaluation) -> str:
    design = evaluation.design
    sentence = (
        f"{'on each split, ' * (design.splits > 1)}models learnt from {counted(design.train_rows, 'row')}"
    )
    if blended := max((own.rows_learnt for own in evaluation.ranked if own.role == "combiner"), default=0):
        source = "out-of-fold predictions for" if design.out_of_fold else "another"
        sentence += f", and votes and stacks from {source} {blended:,}"
    added = (
        f" The contenders got {counted(design.added_splits, 'more split')}." if design.added_splits else ""
    )
    return f"{capitalised(sentence)}; {design.test_rows:,} were kept for the test.{added}"


def _undefined(evaluation: Evaluation) -> str:
    design, title = evaluation.design, evaluation.ranking.title
    if design.scored_splits == design.splits:
        return ""
    return (
        f"Only {design.scored_splits} of the {design.splits} splits count: {title} is undefined on the rest."
    )


def _missing(evaluation: Evaluation) -> str:
    failed = [failure.model for failure in evaluation.failures if failure.analysis is None]
    return f"The verdict leaves out {listed(failed)}, which did not finish." if failed else ""
