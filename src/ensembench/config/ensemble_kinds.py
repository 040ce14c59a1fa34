"""The ensemble kinds. Adding one is one entry in `ENSEMBLE_KINDS`."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class EnsembleKind:
    summary: str
    learner: str
    """The function that learns it, below `ensembench.ensembles`."""
    needs: Literal["labels", "scores", "probabilities"]
    """What it needs of each member in classification."""
    regression: bool = True
    learns: bool = True
    """Whether it needs validation rows."""
    averages: bool = False
    """Whether, out of fold, it takes the mean of a member and its inner models where those are kept."""
    options: tuple[str, ...] = ()


ENSEMBLE_KINDS = {
    "hard_vote": EnsembleKind(
        "The label with most votes. A tie goes to the first class in sorted order.",
        "votes.hard_vote",
        "labels",
        regression=False,
        learns=False,
        options=("weights",),
    ),
    "soft_vote": EnsembleKind(
        "The mean of the probabilities or values.",
        "votes.soft_vote",
        "probabilities",
        learns=False,
        options=("weights",),
    ),
    "median": EnsembleKind(
        "The median of the values, or of the probabilities, renormalised.",
        "votes.median",
        "probabilities",
        learns=False,
    ),
    "weighted_vote": EnsembleKind(
        "A soft vote by `weights`, or else by each member's validation gain over a constant guess.",
        "votes.weighted_vote",
        "probabilities",
        options=("weights",),
    ),
    "rank_average": EnsembleKind(
        "The mean of each score's rank among the member's validation scores.",
        "normalised.rank_average",
        "scores",
        regression=False,
    ),
    "zscore_average": EnsembleKind(
        "The mean of scores standardised on the validation rows.",
        "normalised.zscore_average",
        "scores",
        regression=False,
    ),
    "minmax_average": EnsembleKind(
        "The mean of scores scaled to their range on the validation rows.",
        "normalised.minmax_average",
        "scores",
        regression=False,
    ),
    "stacking": EnsembleKind(
        "A `blender` fitted on the members' validation outputs.",
        "stacking.stacking",
        "labels",
        averages=True,
        options=("blender", "inputs", "passthrough"),
    ),
    "greedy": EnsembleKind(
        "Forward selection with replacement on log loss or squared error (Caruana et al., 2004).",
        "selection.greedy",
        "probabilities",
        averages=True,
        options=("steps",),
    ),
}

TUNED = EnsembleKind("The candidate with the best validation score.", "selection.best_candidate", "labels")
