"""A study's stage in `dvc.yaml`. DVC stores and compares; the stage leaves it to Snakemake what to run."""

import io
import re
import shlex
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ensembench.config.load import DEFAULT_CONFIG, read_mapping
from ensembench.data.sources import local_files
from ensembench.errors import UserError
from ensembench.pipeline import stamp
from ensembench.pipeline.fingerprints import PACKAGE
from ensembench.pipeline.study import StudyPlan
from ensembench.store.files import write_bytes

PIPELINE = Path("dvc.yaml")
CACHED_FILES = (
    "index.html",
    "report.md",
    "figures",
    "scores.csv",
    "comparisons.csv",
    "findings.csv",
    "timings.csv",
)


def track(plan: StudyPlan) -> str:
    """Add the study's stage, or bring it up to date, and return the stage's name."""
    pipeline = YAML().load(PIPELINE) if _pipeline() else {}
    stages = pipeline.setdefault("stages", {})
    name = _stage_name(stages, plan)
    is_new = name is None
    if name is None:
        name = _vacant_name(stages, plan)
        choice = (
            "" if plan.config == DEFAULT_CONFIG else f" --configfile {shlex.quote(plan.config.as_posix())}"
        )
        stages[name] = {"cmd": f"snakemake --cores all{choice}", "params": [{plan.config.as_posix(): None}]}
    if _update(stages[name], plan) or is_new:
        text = io.BytesIO()
        YAML().dump(pipeline, text)
        write_bytes(PIPELINE, text.getvalue())
    return name


def track_if_project(config: Path) -> None:
    if PIPELINE.exists() and Path("Snakefile").exists():
        track(StudyPlan([config]))


def refresh_stage(plan: StudyPlan) -> None:
    """Keep a tracked study's stage true: without a new data file it would call a stale report current."""
    if _stage_name(_pipeline().get("stages") or {}, plan):
        track(plan)


def _pipeline() -> dict[str, Any]:
    return read_mapping(PIPELINE) if PIPELINE.is_file() else {}


def _config_of(stage: dict[str, Any]) -> str | None:
    """The study file that a stage of ours runs."""
    whole_files = [
        path
        for entry in stage.get("params", ())
        if isinstance(entry, dict)
        for path in entry
        if not entry[path]
    ]
    return whole_files[0] if whole_files and "snakemake" in str(stage.get("cmd")) else None


def _owns_results(stage: dict[str, Any], plan: StudyPlan) -> bool:
    return any(
        plan.layout.results.as_posix() in output
        for output in stage.get("outs", ())
        if isinstance(output, dict)
    )


def _stage_name(stages: dict[str, Any], plan: StudyPlan) -> str | None:
    return next((name for name, stage in stages.items() if _config_of(stage) == plan.config.as_posix()), None)


def _vacant_name(stages: dict[str, Any], plan: StudyPlan) -> str:
    """DVC refuses two stages with one output, so a renamed study file takes over its old stage."""
    for name, stage in stages.items():
        if _owns_results(stage, plan):
            if Path(str(_config_of(stage))).exists():
                raise UserError(
                    f"{plan.config}: name: {_config_of(stage)} is tracked under this name. Choose another."
                )
            return name
    name = re.sub(r"[^\w-]", "_", plan.study.name)
    while name in stages:
        name += "_"
    return name


def _update(stage: dict[str, Any], plan: StudyPlan) -> bool:
    """Returns whether anything changed. What the user added to the stage stays."""
    layout, report = plan.layout, plan.layout.report.as_posix()
    inputs, last = _inputs(plan), stamp.read_stamp(layout.report)
    last_read = {name for dataset in last.datasets.values() for name in dataset.checksums} if last else set()
    deps = [path for path in stage.get("deps", ()) if path in inputs or Path(path).name not in last_read]
    deps += [path for path in inputs if not any(Path(path).is_relative_to(known) for known in deps)]
    changes: dict[str, Any] = {"deps": deps} if deps != stage.get("deps", []) else {}
    if not _owns_results(stage, plan):
        # DVC deletes outputs before a stage runs, unless they persist.
        lasting = [layout.results.as_posix(), layout.raw.as_posix(), f"{report}/{stamp.FILE}"]
        changes |= {
            "outs": [
                *({path: {"persist": True}} for path in lasting),
                *(f"{report}/{name}" for name in CACHED_FILES),
            ],
            "metrics": [{f"{report}/metrics.json": {"cache": False}}],
            "plots": [
                {
                    f"{report}/leaderboard.csv": {
                        "cache": False,
                        "template": "scatter",
                        "x": "mean",
                        "y": "model",
                    }
                }
            ],
        }
    stage.update(changes)
    return bool(changes)


def _inputs(plan: StudyPlan) -> list[str]:
    """The user's data and estimators and, in a checkout of ensembench, its own code and lock file."""
    files = [path for dataset in plan.study.datasets.values() for path in local_files(dataset)]
    files = [path for path in files if not path.is_relative_to(plan.layout.raw)]
    own_code = plan.fingerprints.own_files(plan.study.import_paths())
    files += [path.relative_to(Path.cwd()) for path in own_code if path.is_relative_to(Path.cwd())]
    if Path("src/ensembench").resolve() == PACKAGE.resolve():
        files += map(Path, ("src/ensembench", "workflow", "requirements.lock"))
    return list(dict.fromkeys(path.as_posix() for path in files))
