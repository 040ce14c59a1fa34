"""A report from stored predictions, whatever versions made them. Nothing is fitted, and no result changes."""

import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ruamel.yaml import YAML

from ensembench.config.base import BASELINE
from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.kinds import model_kind
from ensembench.config.load import load_study
from ensembench.config.metrics import Metric, MetricSettings, choose_metric
from ensembench.config.study import Study
from ensembench.errors import SettingError, UserError
from ensembench.execution import worker
from ensembench.execution.workers import Workers, WorkFailedError
from ensembench.pipeline import report, steps
from ensembench.pipeline.jobs import Job, Step
from ensembench.pipeline.plan import with_suites, within_project
from ensembench.scoring.stored import load_table
from ensembench.store import archive
from ensembench.store.fingerprints import Fingerprints
from ensembench.store.layout import ONLY_FILE, Layout
from ensembench.store.provenance import RunRecord, StoredDataset, read_provenance


def rebuild_report(config: Path) -> RunRecord:
    """The study file says how to score. Which models there are, the last run says."""
    config = within_project(config)
    study = with_suites(load_study([config]), config)
    layout, workers, fingerprints = Layout(study.name), Workers(), Fingerprints()
    record = _last_run(study, config)
    scorers = [
        own for own in (*study.metric, *(own.metric for own in study.datasets.values())) if own and "." in own
    ]
    log = layout.logs / "report.log"

    def made(step: Step, given: Any, key_of: Any, file: str, scratch: Path) -> Path:
        """The stored result if today's code made it, or else a fresh one."""
        code = fingerprints.of(step, scorers if step is steps.evaluate else ())
        path = Path(step.__name__, code.key(key_of), file)
        if archive.is_intact(layout.results / path) and not code.import_paths:
            return layout.results / path
        job = Job(step, str(scratch / path.parent), {file: given}, study.name, code)
        workers.call(worker.perform, job, 1, Layout(str(scratch)), log=log)
        return scratch / path

    def score_and_draw(name: str, scratch: Path) -> tuple[Path, tuple[Path, ...]]:
        metric = asdict(workers.call(_metric, study, name, record.datasets[name]))
        record.datasets[name] = replace(
            record.datasets[name], metric=metric, calibrate=study.datasets[name].calibrate
        )
        stored = replace(record.datasets[name], evaluation="")
        given = steps.Evaluate.of(study, name, stored)
        evaluation = made(steps.evaluate, given, given, ONLY_FILE, scratch)
        drawings = steps.Draw.of(study, name, evaluation)
        return evaluation, tuple(
            made(steps.draw, own, drawings, f"{own.part}.npz", scratch) for own in drawings
        )

    try:
        with TemporaryDirectory() as scratch, ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            done = dict(
                zip(
                    record.datasets,
                    pool.map(lambda own: score_and_draw(own, Path(scratch)), record.datasets),
                    strict=True,
                )
            )
            figures = {name: own for name, (_, own) in done.items()}
            given = report.Report(
                study, record, figures, evaluations={name: own for name, (own, _) in done.items()}
            )
            return workers.call(report.report, given, 1, log=log)
    except archive.DamagedError as error:
        raise UserError(f"{error} Run `dvc pull`, or run the study again.") from None
    except SettingError as error:
        raise UserError(f"{config}: {error}") from None
    except WorkFailedError as error:
        raise UserError(f"The report failed: {error}. Details are in {log}") from None
    finally:
        workers.close()


def _last_run(study: Study, config: Path) -> RunRecord:
    layout = Layout(study.name)
    record = read_provenance(layout.report)
    copies = sorted(layout.results.glob(f"report/*/{ONLY_FILE}"), key=lambda path: path.stat().st_mtime_ns)
    if record is None and copies:
        record = archive.load(copies[-1], RunRecord)
    if record is None or not record.datasets.keys() & study.datasets.keys():
        raise UserError(f"{config} has no stored results here. Run `dvc pull`, or `ensembench run {config}`.")
    datasets = {
        name: _with_roles(own, study) for name, own in record.datasets.items() if name in study.datasets
    }
    # The page shows the settings that made the predictions, with those that score them now.
    given = YAML().load(record.study) or study.model_dump(mode="json", exclude_unset=True)
    for name in datasets:
        scoring = {*MetricSettings.model_fields, "margin", "calibrate"}
        given["datasets"][name].update(
            study.datasets[name].model_dump(mode="json", include=scoring, exclude_unset=True)
        )
    text = io.StringIO()
    YAML().dump(report.without_folders(given), text)
    return replace(record, datasets=datasets, study=text.getvalue())


def _with_roles(dataset: StoredDataset, study: Study) -> StoredDataset:
    """Format 1 recorded only each model's name and kind, so the rest is taken from the study."""
    models = dict(dataset.models)
    fitted = sorted(name for name, model in models.items() if model.kind not in ENSEMBLE_KINDS)
    for name, model in models.items():
        if model.role:
            return dataset
        if name in fitted:
            role = (
                "baseline" if name == BASELINE else "single" if model_kind(model.kind).single else "learner"
            )
            models[name] = replace(model, role=role)
            continue
        named = study.own_ensembles[name].members if name in study.own_ensembles else None
        members = [own for own in fitted if (own.partition("[")[0] in named if named else own != BASELINE)]
        has_candidates = model.kind == "greedy" and any(own.tune for own in study.own_models.values())
        models[name] = replace(
            model,
            role="combiner",
            members=() if has_candidates else tuple(members),
            averages=model.kind in ("stacking", "greedy"),
            sparse=model.kind != "stacking",
        )
    return replace(dataset, models=models)


def _metric(study: Study, name: str, stored: StoredDataset) -> Metric:
    """This runs in a worker."""
    from ensembench.metrics.compute import summarise_target

    try:
        return choose_metric(
            study.datasets[name], summarise_target(load_table(Path(stored.table))), study.metric
        )
    except SettingError as error:
        raise error.within(f"datasets.{name}") from None
