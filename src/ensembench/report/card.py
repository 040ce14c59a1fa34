"""The model card: what an exported model is, how well it scored, and what it was made from."""

from collections.abc import Mapping

from ensembench.metrics.formulas import METRICS
from ensembench.report.pages import as_markdown as markdown
from ensembench.scoring.evaluation import Evaluation

USE = """\
```python
import joblib

model = joblib.load(path)  # A pickle runs code as it loads: open only files that you trust.
model.predict(frame)       # A DataFrame with the columns above, matched by name.
```

Loading needs the libraries in the `.requirements.txt` beside the file, and not ensembench."""


def model_card(model: str, dataset: str, evaluation: Evaluation | None, facts: Mapping[str, str]) -> str:
    listed = "\n".join(f"- {markdown(name)}: {markdown(value)}" for name, value in facts.items())
    scores = _scores(model, evaluation) if evaluation else "None: the study had not been run as it stood."
    title = f"# {markdown(model)} on {markdown(dataset)}"
    return f"{title}\n\n{listed}\n\n## Scores\n\n{scores}\n\n## Use\n\n{USE}\n"


def _scores(model: str, evaluation: Evaluation) -> str:
    scored = evaluation.model(model)
    rows = [
        f"| {METRICS[metric].title} | {mean:.5g} | "
        + (f"{scored.low:.5g} to {scored.high:.5g} |" if metric == evaluation.metric else "|")
        for metric, mean in scored.means.items()
    ]
    return "\n".join(
        [
            "These are test scores of the same recipe in the study, where it learnt from fewer rows.\n",
            "| Metric | Mean | 95% interval |\n| --- | ---: | --- |",
            *rows,
            f"\nThe study's verdict: {markdown(' '.join(evaluation.verdict))}",
            *(
                f"\n> **Warning.** {markdown(finding.message)}"
                for finding in evaluation.findings
                if finding.serious
            ),
        ]
    )
