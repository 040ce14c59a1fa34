"""The ensemble kinds: short names for combiners. Any other combiner is named by its import path."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class EnsembleKind:
    summary: str
    combiner: str
    """The import path of a class with `fit` and `predict`, or of a function of `MemberPredictions`."""
    needs: Literal["labels", "scores", "probabilities"] = "probabilities"
    """What it needs of each member in classification."""
    options: tuple[str, ...] = ()
    """The settings that it takes, beside its members."""
    regression: bool = True
    learns: bool = True
    """Whether it needs validation rows."""
    uses_metric: bool = False
    """Whether the ranking metric steers it. Ranking by another metric recombines only these kinds."""
    averages: bool = False
    """Whether, out of fold, it takes the mean of a member and its inner models where those are kept."""
    sparse: bool = False
    """Whether a member with no weight can be taken out of the learnt combiner."""
    takes_candidates: bool = False
    """Whether it picks among a tuned model's candidates itself, rather than taking the winner."""


ENSEMBLE_KINDS = {
    "hard_vote": EnsembleKind(
        "The label with most votes. A tie goes to the first class in sorted order.",
        "ensembench.ensembles.votes.hard_vote",
        sparse=True,
        needs="labels",
        options=("weights",),
        regression=False,
        learns=False,
    ),
    "soft_vote": EnsembleKind(
        "The mean of the probabilities or values.",
        "ensembench.ensembles.votes.soft_vote",
        sparse=True,
        options=("weights",),
        learns=False,
    ),
    "median": EnsembleKind(
        "The median of the values, or of the probabilities, renormalised.",
        "ensembench.ensembles.votes.median",
        learns=False,
    ),
    "weighted_vote": EnsembleKind(
        "A soft vote by `weights`, or else by each member's validation gain over a constant guess.",
        "ensembench.ensembles.selection.weighted_vote",
        sparse=True,
        options=("weights",),
        uses_metric=True,
    ),
    "rank_average": EnsembleKind(
        "The mean of each score's rank among the member's validation scores.",
        "ensembench.ensembles.normalised.rank_average",
        needs="scores",
        regression=False,
    ),
    "zscore_average": EnsembleKind(
        "The mean of scores standardised on the validation rows.",
        "ensembench.ensembles.normalised.zscore_average",
        needs="scores",
        regression=False,
    ),
    "minmax_average": EnsembleKind(
        "The mean of scores scaled to their range on the validation rows.",
        "ensembench.ensembles.normalised.minmax_average",
        needs="scores",
        regression=False,
    ),
    "stacking": EnsembleKind(
        "Non-negative weights, or any `blender`, fitted on the members' validation outputs.",
        "ensembench.ensembles.stacking.stacking",
        sparse=True,
        needs="labels",
        options=("blender", "inputs", "passthrough"),
        averages=True,
    ),
    "greedy": EnsembleKind(
        "A soft vote whose members are picked one at a time, with replacement (Caruana et al., 2004).",
        "ensembench.ensembles.selection.greedy",
        sparse=True,
        options=("steps", "bags"),
        uses_metric=True,
        averages=True,
        takes_candidates=True,
    ),
}

TUNED = EnsembleKind(
    "The candidate with the best validation score.",
    "ensembench.ensembles.selection.best_candidate",
    sparse=True,
    needs="labels",
    uses_metric=True,
)


def ensemble_kind(kind: str) -> EnsembleKind:
    """By its name, or by a combiner's import path."""
    return ENSEMBLE_KINDS.get(kind) or EnsembleKind("A combiner of your own.", kind, options=("params",))
