"""`ensembench.run` and `ensembench.load`."""

import itertools
import os
from collections.abc import Collection, Mapping, Set
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ensembench.api.final_model import run_despite_failures
from ensembench.api.result import Result
from ensembench.config.load import is_study_file, load_study
from ensembench.data.containers import is_table, write_table
from ensembench.errors import UserError, suggest
from ensembench.project.quickstart import SECTIONS, default_name, write_config
from ensembench.project.stages import track_if_project
from ensembench.store import objects, trust
from ensembench.store.files import replacing
from ensembench.store.layout import REPORTS
from ensembench.store.provenance import FILE, read_provenance

FRAMES = Path("data/frames")


def run(
    data: Any,
    target: str | None = None,
    *,
    name: str | None = None,
    models: Any = None,
    cores: int | None = None,
    budget: float | None = None,
    **settings: Any,
) -> Result:
    """Benchmark a table (pandas, polars, Arrow or a dict), its path or a study file, in the current folder.

    `models` are kinds or estimators, in a list or by name, or settings by name as in a study file. `settings`
    are any others of a study, a dataset or a split; `metric` may be a scikit-learn scorer.
    Bad input raises `UserError`. A model that fails does not: it is in `Result.failures`.
    """
    is_path = isinstance(data, str | os.PathLike)
    if not (is_path or is_table(data)) or not (target is None or np.isscalar(target)):
        raise UserError("Give a table or a path, and as `target` the name of one of its columns.")
    settings = {"target": None if target is None else str(target), "models": models} | settings
    if is_path and is_study_file(Path(data)):
        if name or any(value is not None for value in settings.values()):
            raise UserError(f"{data} is a study file, so its settings belong inside it.")
        config = Path(data)
    else:
        name = name or default_name(os.fspath(data) if is_path else str(target))
        config = _write_study(name, {"source": data, "budget": budget} | settings)
        track_if_project(config)
    run_despite_failures(config, cores, True, budget)
    return load(load_study([config]).name)


def load(name: str) -> Result:
    """The last report of a study in the working directory. Nothing is fitted."""
    record = read_provenance(REPORTS / name)
    if record is None:
        names = sorted(path.parent.name for path in REPORTS.glob(f"*/{FILE}"))
        raise UserError(f"There is no report {name!r} in {REPORTS.absolute()}. {suggest(name, names)}")
    return Result(Path.cwd(), record)


def _write_study(name: str, given: dict[str, Any]) -> Path:
    frames = {}
    for key, suffix in (("source", ""), ("test_source", ".test")):
        if is_table(given.get(key)):
            path = FRAMES / f"{name}{suffix}.parquet"
            _require_ours(path, Path("config", f"{name}.yaml"))
            frames[path], given[key] = given[key], path.as_posix()
    settings = {key: _plain(key, value) for key, value in given.items()}
    settings["models"] = settings["models"] or None
    # If a table or a setting is refused, the files of an earlier run stay as they are.
    with ExitStack() as pending:
        for path, frame in frames.items():
            write_table(frame, pending.enter_context(replacing(path)))
        config = write_config(name, settings.pop("source"), None, settings)
    for path in frames:
        trust.remember(path)
    return config


def _require_ours(frame: Path, config: Path) -> None:
    """A study's own frame may have come from a colleague, or from an earlier release."""
    if not frame.exists() or trust.was_made_here(frame):
        return
    datasets = load_study([config]).datasets.values() if config.exists() else ()
    if not any(frame.as_posix() in (own.source, own.test_source) for own in datasets):
        raise UserError(f"{frame} is not a file that ensembench wrote. Give this study another `name`.")


def _section(given: Any, section: str) -> Any:
    """Models or ensembles, of which any may be an object, as a study file holds them."""
    if isinstance(given, str) or not isinstance(given, Collection) or hasattr(given, "fit"):
        given = [given]
    if not isinstance(given, Mapping):
        named: dict[str, Any] = {}
        for own in given:
            # As scikit-learn's ensembles take them, or alone.
            is_pair = isinstance(own, tuple) and len(own) == 2
            stem, own = own if is_pair else (own if isinstance(own, str) else objects.name_of(own), own)
            names = (f"{stem}_{number}" if number > 1 else stem for number in itertools.count(1))
            named[next(name for name in names if name not in named)] = own
        given = named
    return {
        name: _plain(f"{section}.{name}", own if isinstance(own, Mapping) else {"kind": own})
        for name, own in given.items()
    }


def _plain(place: str, value: Any) -> Any:
    """A setting as YAML can hold it."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if place in SECTIONS:
        return _section(value, place)
    if (callable(value) or hasattr(value, "fit")) and "params" not in place.split(".")[2:]:
        return _stored(place, value)
    if isinstance(value, Mapping):
        return {_plain("", key): _plain(f"{place}.{key}", own) for key, own in value.items()}
    if isinstance(value, Collection):
        return [_plain(place, own) for own in (sorted(value) if isinstance(value, Set) else value)]
    raise UserError(f"`{place}` cannot hold {value!r}. Give the whole estimator as an object instead.")


def _stored(place: str, value: Any) -> Any:
    from sklearn.base import clone

    if hasattr(value, "fit") and not isinstance(value, type):
        value = clone(value, safe=False)  # Without what it may have learnt already.
    path = objects.save(value)
    return {"kind": path} if place.endswith((".base", ".blender")) else path
