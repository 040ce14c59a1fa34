"""What a report says of how its numbers were made. Only the methods that a study used are described."""

from collections.abc import Iterator, Sequence

from ensembench.config.wording import listed
from ensembench.scoring.comparisons import BASELINE_IS_BEST_GUESS
from ensembench.scoring.evaluation import Evaluation


def describe(evaluations: Sequence[Evaluation]) -> tuple[str, ...]:
    """The paragraphs that hold for every dataset, then those that hold for some."""
    datasets: dict[str, list[str]] = {}
    for evaluation in evaluations:
        for text in _paragraphs(evaluation):
            datasets.setdefault(text, []).append(evaluation.name)
    shared = [text for text, names in datasets.items() if len(names) == len(evaluations)]
    return (
        *shared,
        *(f"For {listed(names)}: {text}" for text, names in datasets.items() if text not in shared),
    )


def _paragraphs(evaluation: Evaluation) -> Iterator[str]:
    design = evaluation.design
    yield (
        "Every model is judged on the same test rows. No model, vote, stack or threshold learnt from them. "
        "A single model is one learner, such as a tree or a linear model. An ensemble combines several, "
        "as bagging, boosting, votes and stacks do. Intervals are 95%."
    )
    if design.timed:
        yield (
            "Models are tested on rows later than those that they learnt from. A score's interval is for one "
            "further period of the same length."
        )
    elif design.scored_splits > 1:
        yield (
            "A score is the mean over the splits. Splits share training rows, so its interval is widened for "
            "that (Nadeau and Bengio, 2003)."
        )
    if design.scored_splits == 1:
        yield (
            "There is one test set, which judges the models as they were fitted. It does not show how their "
            "learners would fare with other training rows or seeds."
        )
    if design.method == "mcnemar":
        yield "Accuracies have Wilson's interval, and are compared by McNemar's exact test."
    else:
        yield (
            "Two models are compared row by row. The uncertainty of their difference comes from leaving out "
            "each test row in turn (the jackknife) and, over several splits, from how it varies between fits."
        )
    if design.method == "blocks":
        yield "Rows that are close in time count as one unit."
    elif design.method == "groups":
        yield f"{'Rows of one group' if design.grouped else 'Copies of a row'} count as one unit."
    yield (
        "A model is worse when some rival leads it by more than chance allows (Hsu's comparisons with the "
        "best), so that a truly best model is called worse on at most 5% of tables. It is as good when it "
        "trails the best by at most a small margin, even at the end of its interval. Otherwise it is "
        "undecided. Its chance of being best is how often it comes first when the scores are drawn again "
        "with their uncertainty."
    )
    if design.added_splits:
        yield (
            "The question was still open, so the models not yet ruled out got more splits. Two models are "
            "compared on the splits that both have."
        )
    families = "the baseline, those with the reference," if evaluation.reference else "the baseline,"
    yield f"Pairs' p-values are two-sided. Holm's method adjusts those with {families} and the rest, apart."
    if evaluation.metric not in BASELINE_IS_BEST_GUESS:
        guess = "random guessing" if evaluation.classes else "the best constant"
        yield (
            f"On {evaluation.ranking.title} a model can pass the baseline without reading a column, so it "
            f"must beat {guess} too."
        )
    yield (
        "The recommended model is the one, of those not ruled out, that is likely to lose least on new rows. "
        "Among classes, the quality of its probabilities counts too. A much cheaper model is preferred "
        "where it loses next to nothing."
    )
