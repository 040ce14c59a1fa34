"""The answer to a dataset's `question`, in sentences worked out from its results."""

from ensembench.config.question import Question
from ensembench.config.wording import number, p_clause
from ensembench.errors import suggest
from ensembench.scoring.evaluation import Comparison, Evaluation
from ensembench.scoring.inference import ALPHA, holm


def answer(evaluation: Evaluation, question: Question) -> tuple[str, ...]:
    """The pairs were named beforehand, so their tests are adjusted for one another alone."""
    from ensembench.report.figures.draw import charts  # Other reports are written without Matplotlib.

    compared = {pair: own for pair in question.compare if (own := evaluation.comparison(*pair))}
    adjusted = holm([comparison.p for comparison in compared.values()])
    sentences = [_compared(evaluation, *pair) for pair in zip(compared.values(), adjusted, strict=True)]
    names = [scored.name for scored in evaluation.ranked]
    unscored = dict.fromkeys(name for pair in question.compare for name in pair if name not in names)
    sentences += [f"No model named {name} has a score. {suggest(name, names)}" for name in unscored]
    if not question.compare:
        first = question.model_copy(update={"figures": question.figures[:1]})
        sentences += [chart.finding for _, chart in charts(evaluation, first) if chart.finding]
    return tuple(sentences) or evaluation.verdict[: evaluation.brief]


def _compared(evaluation: Evaluation, comparison: Comparison, p: float) -> str:
    metric, decimals = evaluation.ranking, evaluation.decimals
    first, second = (evaluation.model(name) for name in (comparison.model, comparison.reference))
    claim = f"The data cannot tell {first.label} from {second.label}"
    if p < ALPHA:
        side = "better" if metric.sign * comparison.difference > 0 else "worse"
        claim = f"{first.label} is {side} than {second.label}"
    scores = f"{number(first.mean, decimals)} against {number(second.mean, decimals)}"
    return f"{claim}: {metric.title} {scores} ({p_clause(p)})."
