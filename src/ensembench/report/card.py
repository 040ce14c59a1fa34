"""The model card: what an exported model is, how well it scored, and what it holds of its data."""

from collections.abc import Mapping, Sequence

from ensembench.config.wording import counted, listed
from ensembench.data.table import Feature
from ensembench.report.pages import as_markdown as markdown
from ensembench.scoring.evaluation import Evaluation

USE = """\
```python
import joblib

model = joblib.load(path)  # A pickle runs code as it loads: open only files that you trust.
model.predict(rows)        # A table, or one row as a dict, with the columns above, matched by name.
```"""


def model_card(
    model: str,
    dataset: str,
    facts: Mapping[str, str],
    decision: Sequence[str],
    evaluation: Evaluation | None,
    features: Sequence[Feature],
    members_with_rows: Sequence[str],
) -> str:
    blocks = [
        f"# {markdown(model)} on {markdown(dataset)}",
        "\n".join(f"- {markdown(name)}: {markdown(value)}" for name, value in facts.items()),
        markdown(" ".join(decision)),
        "## Scores",
        _scores(model, evaluation) if evaluation else "None: the study had not been run as it stood.",
        "## What it holds of the data",
        "\n".join(f"- {markdown(line)}" for line in _contents(features, members_with_rows)),
        "## Use",
        USE,
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def requirements_section(requirements: Sequence[str], users_modules: Sequence[str]) -> str:
    lines = ["\nLoading needs these libraries, and not ensembench:\n\n```", *requirements, "```\n"]
    if users_modules:
        lines.append(f"The file holds the whole source of {markdown(listed(users_modules, 20))}.\n")
    return "\n".join(lines)


def _contents(features: Sequence[Feature], members_with_rows: Sequence[str]) -> list[str]:
    lines = ["No training rows."]
    if members_with_rows:
        lines = [f"Training rows, in {listed(members_with_rows)}. Whoever has the file can read them."]
    if categories := [own for own in features if own.levels and not own.is_text]:
        each = ", ".join(f"{own.column} ({counted(len(own.levels or ()), 'level')})" for own in categories)
        lines.append(f"The name of every category level, however rare: {each}.")
    if texts := [own.column for own in features if own.is_text]:
        lines.append(
            f"Weights of the words in {listed(texts)}, by their hashes, and whole texts where they recur."
        )
    lines.append("What it learnt, such as split points, means by level and typical values of each column.")
    return lines


def _scores(model: str, evaluation: Evaluation) -> str:
    scored = evaluation.model(model)
    rows = [
        f"| {markdown(evaluation.ranking.named(metric).title)} | {mean:.5g} | "
        + (f"{scored.low:.5g} to {scored.high:.5g} |" if metric == evaluation.metric else "|")
        for metric, mean in scored.means.items()
    ]
    return "\n".join(
        [
            "These are test scores of the same recipe in the study, where it learnt from fewer rows.\n",
            "| Metric | Mean | 95% interval |\n| --- | ---: | --- |",
            *rows,
            f"\nThe study's verdict: {markdown(' '.join(evaluation.verdict[: evaluation.brief]))}",
            *(
                f"\n> **Warning.** {markdown(finding.message)}"
                for finding in evaluation.findings
                if finding.serious
            ),
        ]
    )
