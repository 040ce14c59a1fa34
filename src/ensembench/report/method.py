"""What the report says of how its numbers were made. Only the methods that a study used are described."""

from collections.abc import Sequence

from ensembench.config.wording import counted, listed
from ensembench.scoring.evaluation import Evaluation

TESTS = {
    "corrected_t": (
        "Scores are means over the splits. Splits share training rows, so intervals and paired t-tests widen "
        "the variance by the ratio of test rows to all other rows (Nadeau and Bengio, 2003). "
        "A variance from few splits is rough, so the adjusted tests take the variance from resampling the "
        "test rows as its floor, and treat only the excess as rough."
    ),
    "mcnemar": (
        "There is one test set. Accuracies have Wilson's interval, and are compared by McNemar's exact test."
    ),
    "bootstrap_rows": "There is one test set. Intervals and paired tests come from resampling its rows.",
    "bootstrap_groups": (
        "There is one test set. Intervals and paired tests come from resampling whole groups of its rows."
    ),
    "bootstrap_blocks": (
        "There is one test set. Intervals and paired tests come from resampling blocks of consecutive rows."
    ),
}
HURDLES = {
    "f1_macro": (
        "Random guesses have a higher macro F1 than a constant, so on that metric a model beats the baseline "
        "only if it does so on balanced accuracy too."
    ),
    "mae": (
        "The median has a lower MAE than the mean, so on that metric a model beats the baseline only if it "
        "also beats the median of the training rows."
    ),
}
ONE_TEST_SET = (
    "One test set judges the models as they were fitted. "
    "It does not show how they would vary with other training rows."
)
ALWAYS = (
    "Tests are two-sided at 5%. Two families of comparisons are adjusted apart, by Holm's steps: every model "
    "against the baseline, and every model against the best. The best was picked from the same scores, so "
    "each step of the second family allows for any model still in contention having won. Where a test "
    "cannot tell two models apart, they may still differ by as much as the interval allows.",
    "The winner's score is corrected for selection by picking a winner afresh in each resample of the stored "
    "predictions, and scoring it on the rows left out (Tsamardinos, Greasidou and Borboudakis, 2018).",
    "A cheaper model takes at most half the winner's time. It is recommended only when an upper confidence "
    "bound on its loss is within the dataset's margin.",
)


def describe_methods(evaluations: Sequence[Evaluation]) -> tuple[str, ...]:
    paragraphs = ["Every model is judged on the same test rows, which no model, vote or blender learnt from."]
    for method, description in TESTS.items():
        if names := [e.name for e in evaluations if e.design.method == method]:
            paragraphs.append(
                description if len(names) == len(evaluations) else f"For {listed(names)}: {description}"
            )
    if any(evaluation.design.scored_splits == 1 for evaluation in evaluations):
        paragraphs.append(ONE_TEST_SET)
    hurdles = [text for metric, text in HURDLES.items() if any(e.metric == metric for e in evaluations)]
    return (*paragraphs, *ALWAYS, *hurdles)


def describe_dataset(evaluation: Evaluation) -> str:
    design = evaluation.design
    task = f"{len(evaluation.classes):,} classes" if evaluation.classes else "regression"
    scheme = "a fixed test set" if design.fixed_test else counted(design.splits, "split")
    facts = [
        f"Predicting {evaluation.target_name} ({task})",
        counted(design.rows, "row"),
        counted(design.features, "feature"),
        scheme + (" in time order" if design.timed else ""),
        "groups and copies kept together" if design.grouped else "",
        "weighted rows" if design.weighted else "",
    ]
    return " · ".join(filter(None, facts))
