"""What each command of the command line does."""

import sys
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from ensembench.api.final_model import Choice, choose, matching_stamp
from ensembench.cli.main import DATASET_FLAGS, LIST_FLAGS, NUMBER_FLAGS
from ensembench.config.load import is_study_file, load_study
from ensembench.config.table import TableSettings
from ensembench.config.wording import capitalised
from ensembench.data.sources import local_files, needs_download
from ensembench.errors import SettingError, UserError
from ensembench.pipeline.launch import snakemake
from ensembench.pipeline.preload import preload
from ensembench.pipeline.study import StudyPlan
from ensembench.project import stages
from ensembench.project.init import init_project
from ensembench.project.quickstart import default_name, write_config

if TYPE_CHECKING:
    from ensembench.serving.model import Model


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in (*DATASET_FLAGS, *LIST_FLAGS, *NUMBER_FLAGS)}
    config = Path(arguments.source)
    if not is_study_file(config):
        config = _study_of_table(arguments, options)
    elif given := [name for name, value in {"name": arguments.name, **options}.items() if value is not None]:
        raise UserError(
            f"--{given[0].replace('_', '-')} is for a table. Put that setting in {config} instead."
        )
    if arguments.dry_run and not StudyPlan([config]).is_prepared:
        # What would be fitted depends on the tables' sizes.
        snakemake(config, arguments.cores, ["audit"])
    snakemake(config, arguments.cores, dry_run=arguments.dry_run)


def _study_of_table(arguments: Namespace, options: dict[str, object]) -> Path:
    table = TableSettings(source=arguments.source, sheet=arguments.sheet)
    try:
        files = local_files(table)
        if arguments.target is None and not needs_download(table) and len(files) == 1:
            from ensembench.data.prepare import column_names

            listed = "\n".join(f"  {name}" for name in column_names(table))
            raise UserError(f"Choose the column to predict with --target. {arguments.source} has:\n{listed}")
    except SettingError as error:
        raise UserError(capitalised(error.message)) from None
    options.pop("models")
    models = arguments.models and [kind for given in arguments.models for kind in given.split(",") if kind]
    config = write_config(arguments.name or default_name(arguments.source), arguments.source, models, options)
    print(f"Study: {config}", file=sys.stderr)
    if stages.PIPELINE.exists() and Path("Snakefile").exists() and not arguments.dry_run:
        stages.track(StudyPlan([config]))
    return config


def predict(arguments: Namespace) -> None:
    _require_new_file(arguments.output, arguments.study, arguments.rows)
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
    print(f"Wrote {rows:,} predictions of {choice.model} to {arguments.output}")


def export(arguments: Namespace) -> None:
    _require_new_file(arguments.output, arguments.study)
    choice = choose(arguments.study, arguments.dataset, arguments.model, arguments.cores)
    model = _fitted(choice, arguments.cores)
    from ensembench.serving.export import write_model

    card = write_model(model, arguments.output)
    if matching_stamp(choice.study) is None:
        print("The card has no scores, because the study has not been run as it now stands.", file=sys.stderr)
    print(f"Wrote {choice.model} to {arguments.output}, and its card to {card}")


def _fitted(choice: Choice, cores: int | None) -> "Model":
    # scikit-learn loads here while Snakemake starts and fits.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(preload, "ensembench.serving.export")
        stored = choice.fit(cores)
    from ensembench.serving.export import load_model

    return load_model(stored, choice.dataset, choice.model)


def _require_new_file(output: Path, study: Path, *inputs: Path) -> None:
    tables = [path for dataset in load_study([study]).datasets.values() for path in local_files(dataset)]
    if output.is_dir():
        raise UserError(f"{output} is a folder. Name a file for --output.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in (study, *inputs, *tables)):
        raise UserError(
            f"{output} is an input of this command, and would be lost. Name another file for --output."
        )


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
