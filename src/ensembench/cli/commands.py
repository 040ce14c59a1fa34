"""What each command of the command line does."""

import sys
from argparse import Namespace
from contextlib import suppress
from itertools import chain
from pathlib import Path

from ensembench.api.final_model import FinalModels
from ensembench.config.load import is_study_file, load_study
from ensembench.config.table import TableSettings
from ensembench.config.wording import capitalised, counted, listed
from ensembench.data.sources import local_files, needs_download
from ensembench.data.suites import expand_suites, suite_sources
from ensembench.errors import SettingError, UserError
from ensembench.execution import launch
from ensembench.project import stages
from ensembench.project.init import init_project
from ensembench.project.quickstart import default_name, parse_settings, write_config
from ensembench.serving.outputs import companions, is_standard_output, require_replaceable
from ensembench.store.layout import Layout

OTHER_FORMATS = (".parquet", ".xlsx", ".xls", ".json", ".tsv", ".gz", ".zip")


def run(arguments: Namespace) -> None:
    options = {name: getattr(arguments, name) for name in arguments.settings}
    config = Path(arguments.source)
    if not is_study_file(config):
        config = _study_of_table(arguments, options)
    elif given := [name for name in ("name", "set", *options) if getattr(arguments, name) is not None]:
        raise UserError(
            f"--{given[0].replace('_', '-')} is for a table. Put that setting in {config} instead."
        )
    launch.run_study(config, arguments.cores, dry_run=arguments.dry_run, budget=arguments.budget)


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
    output = arguments.output
    if output.suffix.lower() in OTHER_FORMATS:
        raise UserError(f"Predictions are written as CSV. Name the file {output.with_suffix('.csv')}.")
    _check_outputs(arguments, [output], arguments.rows)
    if not (arguments.rows.is_file() or arguments.rows.is_dir()):
        raise UserError(f"There is no file {arguments.rows}.")
    models = FinalModels(arguments.study, arguments.dataset, arguments.cores, is_standard_output(output))
    if arguments.interval and models.dataset.manifest.target.classes:
        raise UserError("--interval is for regression. For classes, the output has their probabilities.")
    from ensembench.data.new_rows import read_new_rows

    chunks = read_new_rows(arguments.rows, models.schema(), arguments.keep or ())
    first = next(chunks)  # Unusable rows are refused before any time goes into fitting.
    name = arguments.model or models.recommended()
    model = models.fit(name)
    from ensembench.serving.predict import write_predictions

    model.n_jobs = arguments.cores
    rows, warnings = write_predictions(
        model, chain([first], chunks), output, arguments.interval, arguments.explain
    )
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    said = [f"Wrote {counted(rows, 'prediction')} of {name} to {output}"]
    if model.final.decision.threshold is not None:
        said.append(" ".join(model.final.describe(model.labels)))
    if arguments.explain and model.labels:
        of_two = model.labels[model.final.decision.positive]
        which = f"“{of_two}”" if len(model.labels) == 2 else "the predicted class"
        said.append(f"A reason's number is what it adds to the probability or score of {which}.")
    _confirm("\n".join(said), output)


def export(arguments: Namespace) -> None:
    output = arguments.output
    _check_outputs(arguments, [output, *companions(output)])
    models = FinalModels(arguments.study, arguments.dataset, arguments.cores, is_standard_output(output))
    if arguments.model or arguments.with_training_rows:
        name = arguments.model or models.recommended()
        model = models.fit(name)
    else:
        name, model = models.without_rows()
    from ensembench.serving.export import write_model
    from ensembench.serving.privacy import members_with_rows

    write_model(model, output)
    if models.plan.current_record() is None:
        print("The card has no scores, because the study has not been run as it now stands.", file=sys.stderr)
    holders = members_with_rows(model.final)
    beside = f", with {listed(list(map(str, companions(output))))}" if companions(output) else ""
    holds = f"It holds training rows, in {listed(holders)}." if holders else "It holds no training rows."
    _confirm(f"Wrote {name} to {output}{beside}\n{holds}", output)


def _check_outputs(arguments: Namespace, outputs: list[Path], *rows: Path) -> None:
    inputs = [arguments.study, *rows]
    for dataset in expand_suites(load_study([arguments.study])).datasets.values():
        with suppress(SettingError):  # A rule of the user's may have yet to make the file.
            inputs += local_files(dataset)
    for output in outputs:
        if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
            raise UserError(
                f"{output} is an input of this command, and would be lost. Name another file for --output."
            )
        require_replaceable(output, arguments.force)


def _confirm(message: str, output: Path) -> None:
    print(message, file=sys.stderr if is_standard_output(output) else sys.stdout)


def report(arguments: Namespace) -> None:
    record = launch.rebuild_report(arguments.study)
    print(f"{record.summary.rstrip()}\n\nReport: {Layout(record.name).report / 'index.html'}")


def init(arguments: Namespace) -> None:
    print(init_project(arguments.folder))


def track(arguments: Namespace) -> None:
    if not Path(".dvc").is_dir():
        raise UserError("This folder is not a DVC project. Run `ensembench init` first.")
    print(f"`dvc repro {stages.track(arguments.study)}` now runs {arguments.study}.")


def merge(arguments: Namespace) -> None:
    from ensembench.project.merge import merge as merge_results

    print(merge_results(arguments.cores))


def verify(arguments: Namespace) -> None:
    launch.verify_study(arguments.study, arguments.cores, arguments.all)


COMMANDS = {own.__name__: own for own in (run, predict, export, report, init, track, merge, verify)}
