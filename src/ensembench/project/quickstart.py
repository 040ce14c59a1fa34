"""Writing a study file for one table."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from ruamel.yaml import YAML

from ensembench.config.lineup import DEFAULT_MODELS
from ensembench.config.load import read_yaml, validate_study
from ensembench.config.table import SplitSettings
from ensembench.errors import UserError
from ensembench.store.files import write_bytes

SEAL = "# Written by ensembench, which will not overwrite this file once you edit it. Seal: {}\n"
Models = Sequence[str] | Mapping[str, Any]
SPLIT_OPTIONS = tuple(SplitSettings.model_fields)


def default_name(source: str) -> str:
    stem = re.sub(
        r"(\.(csv|tsv|txt|xlsx?|xlsm|ods|parquet|arff|npz|gz|bz2|xz|zip|zst))+$",
        "",
        Path(source).name,
        flags=re.I,
    )
    return re.sub(r"[^\w .+-]+", "_", stem)[:80].strip(" .+-") or "study"


def write_config(name: str, source: str, models: Models | None, options: Mapping[str, Any]) -> Path:
    """Write `config/<name>.yaml`, unless the user has edited it. `options` that are None are left out."""
    path = Path("config", f"{name}.yaml")
    if models and not isinstance(models, Mapping):
        models = {kind: {"kind": kind} for kind in models}
    given = {key: value for key, value in options.items() if value is not None}
    top: dict[str, Any] = {key: given.pop(key) for key in ("seed", "timeout") if key in given}
    split = {key: given.pop(key) for key in SPLIT_OPTIONS if key in given}
    templates = Environment(
        loader=PackageLoader("ensembench.project"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["yaml"] = _scalar
    body = templates.get_template("study.yaml.j2").render(
        name=name,
        top={"seed": 0} | top,
        dataset={"source": source} | given,
        split=split,
        models=models,
        default_models=DEFAULT_MODELS,
        has_schema=Path("config/schema.json").exists(),
    )
    wanted = YAML(typ="safe", pure=True).load(body)
    validate_study(wanted, str(path))
    if path.exists() and not _is_sealed(path):
        _require_agreement(path, {"source": source} | given, top, split, models)
        return path
    if path.exists() and (other := _source(read_yaml(path))) != source and Path(other).exists():
        raise UserError(f"{path} is a study of {other}. Give this one another name with --name.")
    write_bytes(path, (body + _seal(body)).encode())
    return path


def _scalar(value: Any) -> str:
    """JSON is YAML too, but plain words read better without quotes."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_scalar(key)}: {_scalar(own)}" for key, own in value.items()) + "}"
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z][\w./-]*", value)
    if is_plain and value.lower() not in ("null", "true", "false", "yes", "no", "on", "off"):
        return value
    return json.dumps(value, ensure_ascii=False)


def _seal(body: str) -> str:
    return SEAL.format(hashlib.sha256(body.encode()).hexdigest()[:8])


def _is_sealed(path: Path) -> bool:
    *body, last = path.read_text(encoding="utf-8", errors="replace").splitlines(keepends=True) or [""]
    return last == _seal("".join(body))


def _source(study: Mapping[str, Any]) -> Any:
    return next(iter(study["datasets"].values()))["source"]


def _require_agreement(
    path: Path,
    dataset: Mapping[str, Any],
    top: Mapping[str, Any],
    split: Mapping[str, Any],
    models: Models | None,
) -> None:
    """An edited file is run as it stands, but never in place of something else that was asked for."""
    study = validate_study(read_yaml(path), str(path))
    own = next(iter(study.datasets.values()))
    stands = study.model_dump(mode="json") | own.model_dump(mode="json") | study.split_for(own).model_dump()
    asked = {**dataset, **top, **split}
    differing = [
        key
        for key, value in asked.items()
        if stands[key] != (list(value) if isinstance(value, tuple) else value)
    ]
    if models and not set(models) <= set(study.models or DEFAULT_MODELS):
        differing.append("models")
    if differing:
        raise UserError(
            f"{path} has been edited, and its `{differing[0]}` is not what you asked for.\n"
            f"It was left as it is. Run it with `ensembench run {path}`, or start another study with --name."
        )
