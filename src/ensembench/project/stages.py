"""A study's stage in `dvc.yaml`. DVC stores and compares; the stage leaves it to Snakemake what to run."""

import io
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ensembench.config.load import DEFAULT_CONFIG, load_study, read_mapping
from ensembench.config.study import Study
from ensembench.data.sources import is_fetched, parts
from ensembench.data.suites import suite_folder, suite_sources
from ensembench.errors import UserError
from ensembench.pipeline.plan import StudyPlan, plan_study
from ensembench.project import pins
from ensembench.store.files import digest, write_bytes
from ensembench.store.layout import REPORT_FILES, Layout

PIPELINE = Path("dvc.yaml")
TEMPLATES = Path(__file__).with_name("templates")
LINKS = Path("config/.inputs")
IN_GIT = ("metrics.json", "leaderboard.csv")
IN_DVC = (*(name for name in REPORT_FILES if name not in IN_GIT), "figures", "paper")
IGNORED_HEADING = "# ensembench adds each study's results here, since DVC holds them."
Stage = dict[str, Any]


def track(config: Path) -> str:
    """Add the study's stage, or bring it up to date, and return the stage's name."""
    config = Path(os.path.relpath(config))
    study = load_study([config])
    try:
        code = plan_study(config).code_files()
    except UserError:
        code = []  # A rule may have yet to make a source. Each run brings the stage up to date.
    return _track(config, study, code, by_run=False)


def track_if_project(config: Path) -> None:
    if PIPELINE.exists() and Path("Snakefile").exists():
        track(config)


def refresh_stage(plan: StudyPlan) -> None:
    """Keep a tracked study's stage true: without a new data file it would call a stale report current."""
    if drift := pins.drift():
        print(drift, file=sys.stderr)
    _ignore_in_git(plan.layout, plan.study)
    if plan.config in tracked_studies().values():
        study = load_study([plan.config])
        if study.name == plan.study.name:
            for folder in _folders(plan.layout, study):
                folder.mkdir(parents=True, exist_ok=True)
        _track(plan.config, study, plan.code_files(), by_run=True)


def tracked_studies() -> dict[str, Path]:
    """The study file of each stage that is ours."""
    stages = (read_mapping(PIPELINE) if PIPELINE.is_file() else {}).get("stages") or {}
    return {name: config for name, stage in stages.items() if (config := _config_of(stage))}


def add_lines(path: Path, lines: Iterable[str]) -> None:
    """Append what an ignore file lacks."""
    present = path.read_bytes() if path.exists() else b""
    if missing := [line.encode() for line in lines if line.encode() not in present.splitlines()]:
        with path.open("ab") as file:
            file.write(b"\n" * (present[-1:] not in b"\n") + b"\n".join(missing) + b"\n")


def _track(config: Path, study: Study, code: list[Path], by_run: bool) -> str:
    name = next((name for name, own in tracked_studies().items() if own == config), None)
    yaml, layout = YAML(), Layout(study.name)
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    pipeline = (yaml.load(PIPELINE) if PIPELINE.is_file() else None) or {}
    before = repr(pipeline)
    stages = pipeline["stages"] = pipeline.get("stages") or {}
    if name is None:
        if config != DEFAULT_CONFIG:
            _drop_the_untried_example(stages)
        name, path = _vacant_name(stages, config, layout), _escaped(config.as_posix())
        choice = "" if config == DEFAULT_CONFIG else f" --configfile {shlex.quote(path)}"
        stages[name] = {"cmd": f"snakemake --cores all{choice}", "params": [{path: None}]}
    _update_inputs(stages[name], LINKS / name, _inputs(study, layout, code), by_run)
    _update_outputs(stages[name], layout, study)
    _ignore_in_git(layout, study)
    if repr(pipeline) != before:
        text = io.BytesIO()
        yaml.dump(pipeline, text)
        write_bytes(PIPELINE.resolve(), text.getvalue())
    return name


def _escaped(path: str) -> str:
    """DVC would take `${x}` for one of its variables."""
    return path.replace("${", "\\${")


def _config_of(stage: Any) -> Path | None:
    """The study file that a stage of ours runs."""
    if not isinstance(stage, dict) or "snakemake" not in str(stage.get("cmd")) or not _study_of(stage):
        return None
    whole_files = [
        path for own in stage.get("params", ()) if isinstance(own, dict) for path in own if not own[path]
    ]
    return Path(whole_files[0].replace("\\${", "${")) if whole_files else None


def _study_of(stage: Stage) -> str | None:
    """The name of the study whose report a stage holds."""
    reports = (re.fullmatch(r"reports/([^/]+)/provenance\.json", path) for path in _entries(stage, "outs"))
    return next((match[1] for match in reports if match), None)


def _entries(stage: Stage, section: str) -> dict[str, dict[str, Any]]:
    """The options of each path in a stage's `outs`, `metrics` or `plots`."""
    listed = (own if isinstance(own, dict) else {own: {}} for own in stage.get(section) or ())
    return {str(path): options or {} for own in listed for path, options in own.items()}


def _drop_the_untried_example(stages: dict[str, Stage]) -> None:
    """With a study of their own, users do not want `dvc repro` to fit and share the example."""
    if DEFAULT_CONFIG.is_file() and DEFAULT_CONFIG.read_bytes() == (TEMPLATES / "config.yaml").read_bytes():
        for name, stage in list(stages.items()):
            if _config_of(stage) == DEFAULT_CONFIG and not Layout(str(_study_of(stage))).report.exists():
                del stages[name]


def _vacant_name(stages: dict[str, Stage], config: Path, layout: Layout) -> str:
    """DVC refuses two stages with one output, so a renamed study file takes over its old stage."""
    for name, stage in stages.items():
        if (other := _config_of(stage)) and _study_of(stage) == layout.study:
            if other.exists():
                raise UserError(f"{config}: name: {other} is tracked under this name. Choose another.")
            return name
    name = re.sub(r"[^\w-]", "_", layout.study)
    while name in stages:
        name += "_"
    return name


def _inputs(study: Study, layout: Layout, code: list[Path]) -> list[Path]:
    """The user's data, code and pinned environment and, in a checkout of ensembench, its own code."""
    files = []
    for path in _sources(study):
        if (folder := suite_folder(str(path))) is None:
            files.append(path)
        elif layout.raw.resolve().is_relative_to(folder.resolve()):
            # DVC refuses a stage that depends on a folder with its own output inside.
            files += map(Path, (suite_sources(str(path)) or {}).values())
        else:
            files.append(folder)
    files += [
        path.absolute().relative_to(Path.cwd()) for path in code if path.absolute().is_relative_to(Path.cwd())
    ]
    if Path("src/ensembench").is_dir():
        files += map(Path, ("src/ensembench", "workflow"))
    if pins.FILE.exists():
        files.append(pins.FILE)
    own_outputs = [folder.resolve() for folder in _folders(layout, study)]
    return [path for path in dict.fromkeys(files) if not any(map(path.resolve().is_relative_to, own_outputs))]


def _sources(study: Study) -> list[Path]:
    addresses = [
        part.address for own in study.datasets.values() for part in parts(own) if part.kind == "local"
    ]
    addresses += [own.source for own in study.own_models.values() if own.source]
    return [Path(address).expanduser() for address in addresses]


def _update_inputs(stage: Stage, links: Path, inputs: list[Path], by_run: bool) -> None:
    """The stage's `meta` lists the `deps` that are ours, so that what the user added stays.

    DVC reads a stage before it runs it, and would call a stage stale that gained a dependency meanwhile.
    So while DVC runs, a new input gets a link in a folder that the stage depends on already.
    """
    meta = stage.setdefault("meta", {})
    wanted = {_escaped(path.as_posix()): path for path in inputs}
    stale = set(meta.get("inputs", ())) - wanted.keys()
    deps = [path for path in stage.get("deps") or () if path not in stale]
    unnamed = [path for path in wanted if not any(Path(path).is_relative_to(known) for known in deps)]
    needed = {links / digest(path): wanted[path] for path in unnamed}
    present = {link for link in links.glob("*") if link.is_symlink()}
    if not by_run or (present != needed.keys() and "DVC_STAGE" not in os.environ):
        deps, needed = deps + unnamed, {}
    if links.as_posix() not in deps:
        deps.append(links.as_posix())
    if not (links / ".gitkeep").exists():
        write_bytes(links / ".gitkeep", b"")
    for link in present - needed.keys():
        link.unlink()
    for link in needed.keys() - present:
        link.symlink_to(os.path.relpath(needed[link], links))
    stage["deps"], meta["inputs"] = deps, [path for path in wanted if path in deps]


def _update_outputs(stage: Stage, layout: Layout, study: Study) -> None:
    """Every output persists, or DVC would delete it before a run, with what the user keeps inside."""
    report, last = layout.report.as_posix(), Layout(_study_of(stage) or layout.study)
    plot = {"cache": False, "template": "scatter", "x": "mean", "y": "model"}
    cached = [
        *(folder.as_posix() for folder in _folders(layout, study)),
        *(f"{report}/{name}" for name in IN_DVC),
    ]
    sections: dict[str, dict[str, dict[str, Any]]] = {
        "outs": {path: {} for path in cached},
        "metrics": {f"{report}/metrics.json": {"cache": False}},
        "plots": {f"{report}/leaderboard.csv": plot},
    }
    former = {last.results, last.raw, *(last.report / name for name in (*IN_DVC, *IN_GIT))}
    for section, own in sections.items():
        present = _entries(stage, section)
        wanted = {path: (present.get(path) or options) | {"persist": True} for path, options in own.items()}
        wanted |= {path: options for path, options in present.items() if Path(path) not in former}
        if wanted != present:
            stage[section] = [{path: dict(options)} if options else path for path, options in wanted.items()]


def _folders(layout: Layout, study: Study) -> list[Path]:
    """The results, and the downloads unless the user keeps data there: DVC lets a file have one owner."""
    holds_a_source = any(path.resolve().is_relative_to(layout.raw.resolve()) for path in _sources(study))
    holds_other_files = not all(is_fetched(path.name) for path in layout.raw.glob("[!.]*"))
    is_added = any(Path(f"{folder}.dvc").exists() for folder in (layout.raw, *layout.raw.parents[:-1]))
    return (
        [layout.results] if holds_a_source or holds_other_files or is_added else [layout.results, layout.raw]
    )


def _ignore_in_git(layout: Layout, study: Study) -> None:
    """Study by study, so that git and `dvc add` still see what the user keeps beside them."""
    path, report = Path(".gitignore"), layout.report.as_posix()
    if path.is_file() and IGNORED_HEADING.encode() in path.read_bytes():
        folders = [f"/{folder.as_posix()}/" for folder in _folders(layout, study)]
        add_lines(path, [*folders, *(f"/{report}/{name}" for name in IN_DVC)])
