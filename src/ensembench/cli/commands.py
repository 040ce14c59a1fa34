"""What each command of the command line does."""

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from ensembench.api.final_model import Choice, choose, matching_stamp
from ensembench.config.load import is_study_file, load_study
from ensembench.config.table import TableSettings
from ensembench.config.wording import capitalised
from ensembench.data.sources import local_files, needs_download
from ensembench.data.suites import expand_suites, suite_sources
from ensembench.errors import SettingError, UserError
from ensembench.pipeline.launch import snakemake
from ensembench.pipeline.preload import preload
from ensembench.pipeline.study import StudyPlan
from ensembench.project import stages
from ensembench.project.init import init_project
from ensembench.project.quickstart import default_name, parse_settings, write_config
from ensembench.serving.outputs import companions, is_standard_output, require_replaceable

if TYPE_CHECKING:
    from ensembench.serving.model import Model


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in arguments.settings}
    config = Path(arguments.source)
    if not is_study_file(config):
        config = _study_of_table(arguments, options)
    elif given := [name for name in ("name", "set", *options) if getattr(arguments, name) is not None]:
        raise UserError(
            f"--{given[0].replace('_', '-')} is for a table. Put that setting in {config} instead."
        )
    if arguments.dry_run and not StudyPlan([config]).is_prepared:
        # What would be fitted depends on the tables' sizes.
        snakemake(config, arguments.cores, ["audit"])
    snakemake(config, arguments.cores, dry_run=arguments.dry_run)


def _study_of_table(arguments: Namespace, options: dict[str, object]) -> Path:
    if str(arguments.time).lower() == "false":
        options["time"] = False
    options |= {"budget": arguments.budget} | parse_settings(arguments.set)
    if suite_sources(arguments.source) is None:
        _require_target(TableSettings(source=arguments.source, sheet=arguments.sheet), options["target"])
    config = write_config(arguments.name or default_name(arguments.source), arguments.source, None, options)
    print(f"Study: {config}", file=sys.stderr)
    if not arguments.dry_run:
        stages.track_if_project(config)
    return config


def _require_target(table: TableSettings, target: object) -> None:
    try:
        files = local_files(table)
        if target is None and not needs_download(table) and len(files) == 1:
            from ensembench.data.prepare import column_names

            listed = "\n".join(f"  {name}" for name in column_names(table))
            raise UserError(f"Choose the column to predict with --target. {table.source} has:\n{listed}")
    except SettingError as error:
        raise UserError(capitalised(error.message)) from None


def predict(arguments: Namespace) -> None:
    _check_outputs(arguments, [arguments.output], arguments.rows)
    if arguments.output.suffix.lower() in (".parquet", ".xlsx", ".xls", ".json", ".tsv", ".gz", ".zip"):
        raise UserError(
            f"Predictions are written as CSV. Name the file {arguments.output.with_suffix('.csv')}."
        )
    if not arguments.rows.is_file():
        raise UserError(f"There is no file {arguments.rows}.")
    choice = choose(arguments.study, arguments.dataset, arguments.model, arguments.cores)
    preload("ensembench.serving.predict")
    from ensembench.serving.predict import check_rows, predict_file

    check_rows(arguments.rows, choice.dataset.data.table)
    rows, warnings = predict_file(_fitted(choice, arguments.cores), arguments.rows, arguments.output)
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    _confirm(f"Wrote {rows:,} predictions of {choice.model} to {arguments.output}", arguments.output)


def export(arguments: Namespace) -> None:
    _check_outputs(arguments, [arguments.output, *companions(arguments.output)])
    choice = choose(arguments.study, arguments.dataset, arguments.model, arguments.cores)
    model = _fitted(choice, arguments.cores)
    from ensembench.serving.export import write_model

    write_model(model, arguments.output)
    if matching_stamp(choice.study) is None:
        print("The card has no scores, because the study has not been run as it now stands.", file=sys.stderr)
    beside = " and ".join(map(str, companions(arguments.output)))
    _confirm(
        f"Wrote {choice.model} to {arguments.output}" + f", with {beside}" * bool(beside), arguments.output
    )


def _fitted(choice: Choice, cores: int | None) -> "Model":
    # scikit-learn loads here while Snakemake starts and fits.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(preload, "ensembench.serving.export")
        stored = choice.fit(cores)
    from ensembench.serving.export import load_model

    return load_model(stored, choice.dataset, choice.model)


def _check_outputs(arguments: Namespace, outputs: list[Path], *inputs: Path) -> None:
    datasets = expand_suites(load_study([arguments.study])).datasets.values()
    inputs += (arguments.study, *(path for dataset in datasets for path in local_files(dataset)))
    for output in outputs:
        if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
            raise UserError(
                f"{output} is an input of this command, and would be lost. Name another file for --output."
            )
        require_replaceable(output, arguments.force)


def _confirm(message: str, output: Path) -> None:
    print(message, file=sys.stderr if is_standard_output(output) else sys.stdout)


def init(arguments: Namespace) -> None:
    init_project(arguments.folder)
    print(
        f"{arguments.folder.resolve()} is ready. In it:\n"
        "  snakemake --cores all                      runs config/config.yaml\n"
        "  ensembench run TABLE --target COLUMN       adds a study of your own table\n"
        "  dvc remote add -d shared PATH_OR_URL       chooses where results are shared\n"
        "  dvc repro && dvc push                      records and shares them"
    )


def track(arguments: Namespace) -> None:
    if not Path(".dvc").is_dir():
        raise UserError("This folder is not a DVC project. Run `ensembench init` first.")
    print(f"`dvc repro {stages.track(StudyPlan([arguments.study]))}` now runs {arguments.study}.")


def verify(arguments: Namespace) -> None:
    snakemake(arguments.study, arguments.cores, ["verify_all" if arguments.all else "verify"])


COMMANDS = {command.__name__: command for command in (run, predict, export, init, track, verify)}
