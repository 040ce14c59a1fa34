"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ensembench.errors import UserError

DATASET_FLAGS = {
    "target": "the column to predict; without it, the table's columns are listed",
    "task": "classification or regression (default: inferred)",
    "metric": "the metric that ranks (default: accuracy, roc_auc or rmse)",
    "group": "a column whose rows must stay on one side of every split",
    "time": "a column of dates or times: models learn from the past only",
    "weight": "a column of row weights",
    "sheet": "the sheet of a workbook",
    "test_source": "a fixed test file",
}
LIST_FLAGS = {
    "drop": "columns to leave out",
    "keep": "columns to use whatever the audit finds",
    "categorical": "columns of numbers that are really categories",
    "models": "model kinds to run in place of the default line-up",
}
NUMBER_FLAGS = {
    "folds": "folds of the cross-validation (default: 5)",
    "test": "a hold-out in place of folds: a share or a row count",
    "repeats": "how often to split afresh (default: 3 up to 2,000 rows, else 1)",
    "validation": "what ensembles learn from: a share (default: 0.2), a row count, 0 or out_of_fold",
    "seed": "seeds the splits and the models (default: 0)",
    "timeout": "seconds allowed for one model on one split",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    from ensembench.cli import commands
    from ensembench.pipeline.launch import RunFailedError

    try:
        getattr(commands, arguments.command)(arguments)
    except RunFailedError as error:
        return error.status
    except (UserError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ensembench",
        description="Which ensemble is really best on your data, by how much, and at what cost.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, purpose: str, *, on_study: bool = True, runs: bool = True
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose[0].upper() + purpose[1:] + ".")
        if on_study:
            own.add_argument("study", type=Path, metavar="STUDY.yaml", help="the study file")
        if runs:
            own.add_argument("--cores", type=_positive, metavar="N", help="cores to use (default: all)")
        return own

    run = command("run", "benchmark a table or a study, and write the report", on_study=False)
    run.add_argument(
        "source", metavar="TABLE|STUDY.yaml", help="a table (path, URL or built-in name), or a study file"
    )
    run.add_argument("--dry-run", "-n", action="store_true", help="say what would be fitted, and fit nothing")
    table = run.add_argument_group("for a table", "These are written to config/NAME.yaml.")
    table.add_argument("--name", help="the study's name (default: the file's)")
    for name, purpose in DATASET_FLAGS.items():
        table.add_argument(f"--{name.replace('_', '-')}", help=purpose)
    for name, purpose in LIST_FLAGS.items():
        table.add_argument(f"--{name}", nargs="+", action="extend", metavar="NAME", help=purpose)
    for name, purpose in NUMBER_FLAGS.items():
        table.add_argument(f"--{name}", type=_number, help=purpose)

    predict = command("predict", "apply the winner, fitted on all rows, to new rows")
    predict.add_argument("rows", type=Path, metavar="ROWS", help="a table with the same columns")
    export = command("export", "write the winner as one scikit-learn-compatible file, with a model card")
    for own, what in (
        (predict, "a CSV file"),
        (export, "a joblib file; the card goes beside it, as FILE.md"),
    ):
        own.add_argument("--output", "-o", type=Path, required=True, metavar="FILE", help=what)
        own.add_argument("--model", metavar="NAME", help="a model or ensemble in place of the winner")
        own.add_argument("--dataset", metavar="NAME", help="the dataset, where the study has several")

    init = command("init", "make a project in which Snakemake and DVC work", on_study=False, runs=False)
    init.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="FOLDER", help="default: this one"
    )
    command("track", "add a study to dvc.yaml, so that DVC runs and shares it", runs=False)
    verify = command("verify", "check the stored results for damage, and refit some to compare")
    verify.add_argument("--all", action="store_true", help="refit every split, not one of each model")
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"ensembench {version('ensembench')}")
        parser.exit()


def _positive(text: str) -> int | None:
    if text != "all" and not (text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError("give a whole number from 1, or all")
    return None if text == "all" else int(text)


def _number(text: str) -> int | float | str:
    """Other text is kept, to be judged with the rest of the study."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
