"""A model's colour and marker follow from its family, so it keeps them in every figure and study."""

from dataclasses import dataclass

from ensembench.config.kinds import model_kind
from ensembench.scoring.evaluation import Evaluation, ScoredModel


@dataclass(frozen=True)
class Family:
    title: str
    colour: str
    marker: str


# The colours are Okabe and Ito's, which the common kinds of colour blindness can tell apart.
CONSTANT = Family("baseline", "#7a7f87", "X")
SINGLE = Family("single", "#e69f00", "o")
BAGGED = Family("bagged", "#009e73", "s")
BOOSTED = Family("boosted", "#0072b2", "^")
OTHER = Family("other", "#56b4e9", "v")
COMBINED = Family("vote or stack", "#cc79a7", "D")
FAMILIES = (SINGLE, BAGGED, BOOSTED, OTHER, COMBINED, CONSTANT)

BY_NAME = {"baseline": CONSTANT, "single": SINGLE, "bagged": BAGGED, "boosted": BOOSTED}


def family_of(scored: ScoredModel) -> Family:
    if scored.role == "combiner":
        return COMBINED
    return BY_NAME.get(scored.family or model_kind(scored.kind).family, OTHER)


def shown_colour(evaluation: Evaluation) -> str:
    """That of the model whose predictions the report looks into."""
    return family_of(evaluation.model(str(evaluation.shown))).colour
