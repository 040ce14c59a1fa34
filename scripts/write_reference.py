"""Write the reference pages and the JSON schema, which are generated from the code."""

import argparse
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from ensembench.cli.main import build_parser
from ensembench.config.dataset import DatasetSettings
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.ensembles import EnsembleSettings
from ensembench.config.json_schema import json_schema
from ensembench.config.kinds import ENCODINGS, MODEL_KINDS, ModelKind
from ensembench.config.metrics import METRICS
from ensembench.config.models import ModelSettings, Range, TuneSettings
from ensembench.config.question import Question
from ensembench.config.study import AnalysisSettings, Study
from ensembench.config.table import SplitSettings

GENERATED = "<!-- Generated from the code by `make reference`. -->"
SECTIONS: dict[str, type[BaseModel]] = {
    "The top level": Study,
    "`datasets.NAME`": DatasetSettings,
    "`datasets.NAME.question`": Question,
    "`split`": SplitSettings,
    "`models.NAME`": ModelSettings,
    "`models.NAME.tune`": TuneSettings,
    "A range under `tune.random`": Range,
    "`ensembles.NAME`": EnsembleSettings,
    "`analyses.NAME`": AnalysisSettings,
}


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    titles = list(header)
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows])


def settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"`{name}: {json.dumps(value)}`" for name, value in values.items())


def defaults(kind: ModelKind) -> str:
    parts = [
        settings(kind.defaults),
        kind.classifier_defaults and f"in classification {settings(kind.classifier_defaults)}",
        kind.regressor_defaults and f"in regression {settings(kind.regressor_defaults)}",
        *(f"base in {task}: a tree with {settings(own)}" for task, own in (kind.base or {}).items() if own),
        kind.patience and f"stops early with a patience of {kind.patience}",
    ]
    return "; ".join(map(str, filter(None, parts)))


def kinds_page() -> str:
    models = table(
        ["Kind", "What it is", "`params` are those of", "Input", "Defaults that are not the library's"],
        (
            [
                f"`{name}`",
                kind.summary,
                ", ".join(f"`{path.rpartition('.')[2]}`" for path in (kind.classifier, kind.regressor)),
                ENCODINGS[kind.encoding],
                defaults(kind),
            ]
            for name, kind in MODEL_KINDS.items()
        ),
    )
    ensembles = table(
        ["Kind", "What it is", "Members must give", "Regression", "Learns from validation rows", "Settings"],
        (
            [
                f"`{name}`",
                kind.summary,
                {"scores": "probabilities or a decision function"}.get(kind.needs, kind.needs),
                "yes" if kind.regression else "no",
                "yes" if kind.learns else "no",
                ", ".join(f"`{option}`" for option in kind.options),
            ]
            for name, kind in ENSEMBLE_KINDS.items()
        ),
    )
    judged = {"point": "labels", "scores": "the order of their scores", "probabilities": "probabilities"}
    metrics = table(
        ["Metric", "What it is", "It judges", "Better is"],
        (
            [
                f"`{name}`",
                formula.title,
                "values" if formula.task == "regression" else f"classes, by {judged[formula.needs]}",
                "higher" if formula.sign > 0 else "lower",
            ]
            for name, formula in METRICS.items()
        ),
    )
    return (
        f"# Kinds\n\n{GENERATED}\n\n[Models and ensembles](models.md) explains how these are fitted.\n\n"
        f"## Models\n\n{models}\n\n"
        f"Any other `kind` is an estimator's import path. Its input is {ENCODINGS['auto']}.\n\n"
        f"## Ensembles\n\n{ensembles}\n\n"
        f"## Metrics\n\n{metrics}\n"
    )


def config_page() -> str:
    def default(value: Any, required: bool) -> str:
        unstated = value is None or value is PydanticUndefined or value in ({}, (), "", "study")
        return "required" if required else "" if unstated else f"`{json.dumps(value).strip(chr(34))}`"

    sections = [
        f"## {title}\n\n"
        + table(
            ["Setting", "Default", "Meaning"],
            (
                [
                    f"`{name}`",
                    default(field.default, field.is_required()),
                    " ".join(str(field.description).split()),
                ]
                for name, field in section.model_fields.items()
            ),
        )
        for title, section in SECTIONS.items()
    ]
    opening = (
        "A study is one YAML file, and relative paths in it start at the working directory. "
        "[config/schema.json](../config/schema.json) lets an editor complete and check it. "
        "A `base` or a `blender` takes a model's settings, other than `grid`, `tune` and `timeout`. "
        "The analyses are `bias_variance`, `learning_curve` and `importance`."
    )
    return "\n\n".join(["# The study file", GENERATED, opening, *sections]) + "\n"


def cli_page() -> str:
    commands = next(
        action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)
    )
    sections = []
    for name, parser in commands.choices.items():
        rows = [
            [
                f"`{', '.join(action.option_strings) or str(action.metavar).replace('|', ' or ')}`",
                str(action.help),
            ]
            for action in parser._actions
            if action.dest != "help"
        ]
        sections.append(
            f"## `ensembench {name}`\n\n{parser.description}\n\n{table(['Argument', 'Meaning'], rows)}"
        )
    opening = (
        "Every command drives the same Snakemake workflow in the working directory. "
        "The exit status is 0 only when every model ran. "
        "Off a terminal there is no progress bar. `ensembench --version` prints the version."
    )
    return "\n\n".join(["# The command line", GENERATED, opening, *sections]) + "\n"


PAGES = {
    "docs/kinds.md": kinds_page,
    "docs/config.md": config_page,
    "docs/cli.md": cli_page,
    "config/schema.json": json_schema,
}

if __name__ == "__main__":
    for path, page in PAGES.items():
        Path(path).write_text(page(), encoding="utf-8")
