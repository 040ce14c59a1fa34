"""A study's stage in `dvc.yaml`. DVC stores and compares; the stage leaves it to Snakemake what to run."""

import io
import re
import shlex
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ensembench.config.load import DEFAULT_CONFIG
from ensembench.data.sources import local_files
from ensembench.plan import stamp
from ensembench.plan.fingerprints import PACKAGE
from ensembench.plan.study import StudyPlan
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
    pipeline = (YAML().load(PIPELINE) if PIPELINE.is_file() else None) or {}
    stages = pipeline.setdefault("stages", {})
    name = _stage_name(stages, plan)
    if name is None:
        name = re.sub(r"[^\w-]", "_", plan.study.name)
        while name in stages:
            name += "_"
        choice = (
            "" if plan.config == DEFAULT_CONFIG else f" --configfile {shlex.quote(plan.config.as_posix())}"
        )
        stages[name] = {"cmd": f"snakemake --cores all{choice}", "params": [{plan.config.as_posix(): None}]}
    if _update(stages[name], plan):
        text = io.BytesIO()
        YAML().dump(pipeline, text)
        write_bytes(PIPELINE, text.getvalue())
    return name


def refresh_stage(plan: StudyPlan) -> None:
    """Keep a tracked study's stage true: without a new data file it would call a stale report current."""
    if PIPELINE.is_file() and _stage_name((YAML().load(PIPELINE) or {}).get("stages") or {}, plan):
        track(plan)


def _stage_name(stages: dict[str, Any], plan: StudyPlan) -> str | None:
    whole_file = {plan.config.as_posix(): None}
    ours = (name for name, stage in stages.items() if "snakemake" in str(stage.get("cmd")))
    return next((name for name in ours if whole_file in stages[name].get("params", ())), None)


def _update(stage: dict[str, Any], plan: StudyPlan) -> bool:
    """Returns whether anything changed. What the user added to the stage stays."""
    layout, report = plan.layout, plan.layout.report.as_posix()
    deps = [path for path in stage.get("deps", ()) if Path(path).exists() or "$" in path]
    deps += [path for path in _inputs(plan) if not any(Path(path).is_relative_to(known) for known in deps)]
    changes: dict[str, Any] = {"deps": deps} if deps != stage.get("deps", []) else {}
    if not any(
        layout.results.as_posix() in output for output in stage.get("outs", ()) if isinstance(output, dict)
    ):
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
