"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from ensembench.errors import UserError
from ensembench.execution.workers import ForkServer, ahead
from ensembench.store.layout import has_final_model

DATASET_FLAGS = {
    "target": "the column to predict; without it, the table's columns are listed",
    "task": "classification or regression (default: inferred)",
    "metric": "the metric that ranks, or a scorer's import path (default: accuracy, roc_auc or rmse)",
    "positive": "the class to find (default: the rarer of two)",
    "reference": "a model or ensemble to test against each of the others",
    "group": "a column whose rows must stay on one side of every split",
    "time": "a column of dates or times: models learn from the past only; false shuffles dated rows",
    "fold": "a column that names each row's test fold",
    "weight": "a column of row weights",
    "sheet": "the sheet of a workbook",
    "test_source": "a fixed test file",
}
LIST_FLAGS = {
    "drop": "columns to leave out",
    "keep": "columns to use whatever the audit finds",
    "categorical": "columns of numbers that are really categories",
    "text": "columns of free text (default: detected)",
    "models": "model kinds to run in place of the default line-up",
    "extra_models": "model kinds to run beside it",
    "analyses": "analyses that need more fits: bias_variance, learning_curve or importance",
}
NUMBER_FLAGS = {
    "folds": "folds of the cross-validation (default: 5)",
    "test": "a hold-out in place of folds: a share or a row count",
    "repeats": "how often to split afresh (default: 3 up to 700 rows, else 1)",
    "validation": "what ensembles learn from: a share (default: 0.2), a row count, 0 or out_of_fold",
    "seed": "seeds the splits and the models (default: 0)",
    "timeout": "seconds allowed for one model on one split",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    gc.set_threshold(200_000)  # Imports make a million lasting objects, which it would walk again and again.
    atexit.register(gc.freeze)  # Collecting them would only delay the exit.
    will_fit = arguments.command == "run" or (
        arguments.command in ("predict", "export") and not has_final_model()
    )
    with ahead(ForkServer.start()) if will_fit else nullcontext():
        return _perform(arguments)


def _perform(arguments: argparse.Namespace) -> int:
    from ensembench.cli import commands
    from ensembench.execution.launch import RunFailedError

    try:
        commands.COMMANDS[arguments.command](arguments)
    except RunFailedError as error:
        return error.status
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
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
        "source",
        metavar="TABLE|STUDY.yaml",
        help="a table (path, URL or built-in name), a folder or pattern of tables, or a study file",
    )
    run.add_argument("--dry-run", "-n", action="store_true", help="say what would be fitted, and fit nothing")
    run.add_argument("--budget", type=_seconds, metavar="SECONDS", help="fit the best that this time allows")
    table = run.add_argument_group("for a table", "These are written to config/NAME.yaml.")
    table.add_argument("--name", help="the study's name (default: the file's)")
    for name, purpose in DATASET_FLAGS.items():
        table.add_argument(f"--{name.replace('_', '-')}", help=purpose)
    for name, purpose in LIST_FLAGS.items():
        table.add_argument(
            f"--{name.replace('_', '-')}", nargs="+", action="extend", metavar="NAME", help=purpose
        )
    table.add_argument(
        "--ensembles",
        nargs="*",
        action="extend",
        metavar="NAME",
        help="ensemble kinds to run in place of the default ones; alone, none",
    )
    for name, purpose in NUMBER_FLAGS.items():
        table.add_argument(f"--{name}", type=_number, help=purpose)
    table.add_argument(
        "--set",
        action="append",
        metavar="KEY=VALUE",
        help="any other setting, such as costs.false_negative=10",
    )
    run.set_defaults(settings=(*DATASET_FLAGS, *LIST_FLAGS, "ensembles", *NUMBER_FLAGS))

    predict = command("predict", "apply the recommended model, fitted on all rows, to new rows")
    predict.add_argument("rows", type=Path, metavar="ROWS", help="a table with the same columns")
    export = command("export", "write the model as one scikit-learn-compatible file that needs no ensembench")
    for own, what in (
        (predict, "a CSV file, or - for standard output"),
        (export, "a joblib file; FILE.md and FILE.requirements.txt go beside it"),
    ):
        own.add_argument("--output", "-o", type=Path, required=True, metavar="FILE", help=what)
        own.add_argument("--force", action="store_true", help="replace a file that ensembench did not write")
        own.add_argument(
            "--model", metavar="NAME", help="a model or ensemble in place of the recommended one"
        )
        own.add_argument("--dataset", metavar="NAME", help="the dataset, where the study has several")
    predict.add_argument(
        "--keep", nargs="+", action="extend", metavar="COLUMN", help="columns of ROWS to copy to the output"
    )
    predict.add_argument(
        "--interval", type=_level, metavar="LEVEL", help="add `low` and `high`, which hold this share of rows"
    )
    predict.add_argument("--explain", action="store_true", help="add each row's three main reasons")
    export.add_argument(
        "--with-training-rows",
        action="store_true",
        help="allow a model that holds training rows, as kNN does",
    )
    command("report", "rebuild the report from stored results, with no fit", runs=False)

    init = command("init", "make a project in which Snakemake and DVC work", on_study=False, runs=False)
    init.add_argument(
        "folder", type=Path, nargs="?", default=Path(), metavar="FOLDER", help="default: this one"
    )
    command("track", "add a study to dvc.yaml, so that DVC runs and shares it", runs=False)
    command(
        "merge", "in a git merge: unite both sides' results, and settle the generated files", on_study=False
    )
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


def _seconds(text: str) -> float:
    seconds = _number(text)
    if isinstance(seconds, str) or not 0 < seconds < float("inf"):
        raise argparse.ArgumentTypeError("give a number of seconds, such as 300")
    return seconds


def _level(text: str) -> float:
    level = _number(text)
    if isinstance(level, str) or not 0 < level < 1:
        raise argparse.ArgumentTypeError("give a share between 0 and 1, such as 0.9")
    return level


def _number(text: str) -> int | float | str:
    """Other text is kept, to be judged with the rest of the study."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
