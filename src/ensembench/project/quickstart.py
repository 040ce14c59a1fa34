"""Writing a study file for one table, or one suite."""

import hashlib
import io
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader
from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from ensembench.config.json_schema import SCHEMA, is_our_schema
from ensembench.config.lineup import DEFAULT_MODELS
from ensembench.config.load import merged, parse_yaml, read_yaml, validate_study
from ensembench.config.study import Study
from ensembench.config.table import SplitSettings
from ensembench.data.sources import TABLE_ENDING
from ensembench.data.suites import OPENML_SUITE, suite_folder
from ensembench.errors import UserError
from ensembench.store.files import write_bytes

SEAL = "# Written by ensembench, which will not overwrite this file once you edit it. Seal: {}\n"
SECTIONS = ("models", "extra_models", "ensembles", "extra_ensembles")
Models = Sequence[str] | Mapping[str, Any]


def default_name(source: str) -> str:
    if folder := suite_folder(source):
        stem = folder.resolve().name
    else:
        stem = source if source.lower().startswith("openml:") else TABLE_ENDING.sub("", Path(source).name)
    return re.sub(r"[^\w .+-]+", "_", stem)[:80].strip(" .+-") or "study"


def parse_settings(assignments: Iterable[str] | None) -> dict[str, Any]:
    """`KEY=VALUE`s from the command line. A value is YAML, and a key with dots reaches into a section."""
    settings: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment}: write it as KEY=VALUE, such as margin=0.01.")
        try:
            value = parse_yaml(text.encode(errors="surrogateescape"))
        except UserError as error:
            raise UserError(f"--set {key}: {error}") from None
        for step in reversed(key.strip().split(".")):
            value = {step: value}
        settings = merged(settings, value)
    return settings


def write_config(name: str, source: str, models: Models | None, options: Mapping[str, Any]) -> Path:
    """Write `config/<name>.yaml`, unless the user has edited it.

    `options` are any settings of a study, a dataset or a split. Those that are None are left out.
    """
    path = Path("config", f"{name}.yaml")
    top, dataset, split = _by_section(source, {"models": models or None, **options})
    templates = Environment(
        loader=PackageLoader("ensembench.project"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["yaml"] = _inline
    asked = top | {"name": name, "datasets": {name: dataset}, "split": split}
    wanted = validate_study(asked, str(path))
    if path.exists() and not _is_sealed(path):
        _require_agreement(path, wanted, dataset, top, split)
        return path
    if path.exists() and (other := _source(read_yaml(path))) != source and Path(other).exists():
        raise UserError(f"{path} is a study of {other}. Give this one another name with --name.")
    body = templates.get_template("study.yaml.j2").render(
        name=name,
        top={"seed": 0} | {key: value for key, value in top.items() if key not in SECTIONS},
        dataset=dataset,
        split=split,
        sections={key: top[key] for key in SECTIONS if key in top},
        has_schema=is_our_schema(SCHEMA),
    )
    write_bytes(path, (body + _seal(body)).encode())
    return path


def _by_section(source: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
    """The settings of the study, of its dataset and of its split."""
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() & {"name", "source", "datasets"}:
        raise UserError(f"`{key}` cannot be set in this way. Write a study file to have several datasets.")
    for key in given.keys() & SECTIONS:
        if isinstance(given[key], str | list | tuple):
            given[key] = {kind: {"kind": kind} for kind in _names(given[key])}
    for key in given.keys() & {"analyses", "metric"}:
        if isinstance(given[key], str | list | tuple):
            given[key] = _names(given[key])
    if isinstance(given.get("metric"), list) and len(given["metric"]) == 1:
        (given["metric"],) = given["metric"]
    split = given.pop("split", {})
    if isinstance(split, dict):
        split = split | {key: given.pop(key) for key in SplitSettings.model_fields if key in given}
    top = {key: given.pop(key) for key in Study.model_fields if key in given}
    # A metric that does not suit the only table is an error. In a suite it ranks the tables that it suits.
    if isinstance(top.get("metric"), str) and not (OPENML_SUITE.match(source) or suite_folder(source)):
        given["metric"] = top.pop("metric")
    return top, {"source": source} | given, split


def _names(given: str | Sequence[Any]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    return [name.strip() for text in texts for name in str(text).split(",") if name.strip()]


class _Representer(SafeRepresenter):
    """Quotes all but plain words, since Snakemake reads YAML 1.1, in which `no` and `1:30` are not text."""

    def represent_text(self, text: str) -> Any:
        is_plain = re.fullmatch(r"[^\W\d_][\w./-]*", text) and text.lower() not in ("yes", "no", "on", "off")
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Representer.add_representer(str, _Representer.represent_text)


def _inline(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump({"value": value}, text)  # A scalar on its own would get an end-of-document mark.
    return text.getvalue().removeprefix("{value: ").removesuffix("}\n")


def _seal(body: str) -> str:
    return SEAL.format(hashlib.sha256(body.encode()).hexdigest()[:8])


def _is_sealed(path: Path) -> bool:
    *body, last = path.read_text(encoding="utf-8", errors="replace").splitlines(keepends=True) or [""]
    return last == _seal("".join(body))


def _source(study: Mapping[str, Any]) -> Any:
    return next(iter(study["datasets"].values()))["source"]


def _require_agreement(
    path: Path, wanted: Study, dataset: Iterable[str], top: Iterable[str], split: Iterable[str]
) -> None:
    """An edited file is run as it stands, but never in place of something else that was asked for."""
    stands = validate_study(read_yaml(path), str(path))
    asked, own = (next(iter(study.datasets.values())) for study in (wanted, stands))
    places = [(dataset, asked, own), (top, wanted, stands), (split, wanted.split, stands.split_for(own))]
    for keys, new, old in places:
        for key in keys:
            if not _satisfies(getattr(old, key), getattr(new, key), key):
                raise UserError(
                    f"{path} has been edited, and its `{key}` is not what you asked for.\nIt was left as it "
                    f"is. Run it with `ensembench run {path}`, or start another study with --name."
                )


def _satisfies(standing: Any, asked: Any, key: str) -> bool:
    """A model that was asked for by its kind alone may have been given parameters since."""
    if key not in SECTIONS or not asked:
        return bool(standing == asked)
    if standing is None:
        standing = dict.fromkeys(DEFAULT_MODELS if key == "models" else ())
    return all(
        name in standing and (own.model_fields_set == {"kind"} or own == standing[name])
        for name, own in asked.items()
    )
