"""A model's colour and marker follow from its family, so it keeps them in every figure and study."""

from dataclasses import dataclass

from ensembench.scoring.evaluation import ScoredModel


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
OTHER = Family("other ensemble", "#56b4e9", "v")
COMBINED = Family("vote or stack", "#cc79a7", "D")
FAMILIES = (SINGLE, BAGGED, BOOSTED, OTHER, COMBINED, CONSTANT)

BY_ROLE = {"baseline": CONSTANT, "single": SINGLE, "combiner": COMBINED}
BY_KIND = {
    **dict.fromkeys(("bagging", "pasting", "random_patches", "random_forest", "extra_trees"), BAGGED),
    **dict.fromkeys(("adaboost", "gbdt", "gbdt_exact", "xgboost", "lightgbm", "catboost"), BOOSTED),
}


def family_of(scored: ScoredModel) -> Family:
    return BY_ROLE.get(scored.role) or BY_KIND.get(scored.kind, OTHER)
