"""Reading a study file, with faults told as a place, a cause and a way out."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from ensembench.config.study import Study, shared_settings
from ensembench.errors import UserError, suggest

DEFAULT_CONFIG = Path("config/config.yaml")
MAX_FAULTS_SHOWN = 5
MOST_BYTES = 2_000_000
MOST_VALUES = 500_000
MOST_DEPTH = 50
TOO_DEEP = f"it is nested more than {MOST_DEPTH} levels deep, which is the limit."


def load_study(paths: Sequence[Path], overrides: Mapping[str, Any] | None = None) -> Study:
    """The study in `paths`, later files and then `overrides` laid over earlier ones."""
    given: dict[str, Any] = {"name": paths[0].stem}
    for layer in [*map(read_yaml, paths), overrides or {}]:
        given = merged(given, layer)
    return validate_study(given, str(paths[-1]))


def validate_study(given: Mapping[str, Any], origin: str) -> Study:
    try:
        return Study.model_validate(given)
    except ValidationError as error:
        # A value that may have several types fails once for each; the first says enough.
        faults: dict[str, str] = {}
        for details in error.errors():
            faults.setdefault(_place(details, given), _cause(details))
        lines = [f"{origin}: {place}: {cause}" for place, cause in faults.items()]
        raise UserError("\n".join(lines[:MAX_FAULTS_SHOWN])) from None


def read_yaml(path: Path) -> dict[str, Any]:
    if not (content := read_mapping(path)):
        raise UserError(f"{path}: a study file holds settings such as `datasets:`, and this one has none.")
    return content


def holds_a_study(path: Path) -> bool:
    return path.is_file() and "datasets" in read_mapping(path)


def read_mapping(path: Path) -> dict[str, Any]:
    """Empty for a YAML file that holds anything else."""
    try:
        with path.open("rb") as file:
            content = parse_yaml(file.read(MOST_BYTES + 1))
    except OSError as error:
        raise UserError(f"{path}: cannot read this file ({error.strerror}).") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return content if isinstance(content, dict) else {}


def parse_yaml(text: bytes) -> Any:
    """YAML 1.2, as DVC reads it: 1e-3 is a number, `no` can name a column, and a repeated key is an error."""
    if len(text) > MOST_BYTES:
        raise UserError(f"it is larger than {MOST_BYTES:,} bytes, which is the limit.")
    yaml = YAML(typ="safe", pure=True)
    try:
        root = yaml.compose(text)
        if root is None:
            return None
        _check_size(root)
        return yaml.constructor.construct_document(root)
    except RecursionError:
        raise UserError(TOO_DEEP) from None
    except ReaderError as error:
        line = text.count(b"\n", 0, error.position) + 1
        raise UserError(f"near line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except MarkedYAMLError as error:
        cause = re.sub(r" with value .*", ".", str(error.problem), flags=re.DOTALL)
        raise UserError(f"line {error.problem_mark.line + 1}: {cause}") from None
    except (ValueError, TypeError, KeyError, AssertionError) as error:
        # Such as a date of 2024-13-45, which ruamel leaves to Python to refuse.
        raise UserError(f"a value cannot be read ({error}). Put it in quotes.") from None


def _check_size(root: Node) -> None:
    """An alias stands for a whole section, so a few lines can stand for billions of values."""
    level, values, characters = [root], 0, 0
    for _ in range(MOST_DEPTH):
        below: list[Node] = []
        for node in level:
            if isinstance(node, ScalarNode):
                characters += len(node.value)
            else:
                below += chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
            if values + len(below) > MOST_VALUES or characters > 10 * MOST_BYTES:
                raise UserError(
                    f"with its aliases written out it is too large. The limit is {MOST_VALUES:,} values."
                )
        if not below:
            return
        level, values = below, values + len(below)
    raise UserError(TOO_DEEP)


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(under)
    for key, value in over.items():
        both_nest = isinstance(value, dict) and isinstance(both.get(key), dict)
        both[key] = merged(both[key], value) if both_nest else value
    return both


def _place(details: ErrorDetails, given: Any) -> str:
    """The path to a fault through the user's own keys, without the type names that pydantic adds."""
    steps, route = [], details["loc"]
    if route[:1] == ("datasets",) and len(route) > 2 and route[2] in shared_settings() and route[2] in given:
        route = route if route[2] in given["datasets"][route[1]] else route[2:]
    for step in route:
        if isinstance(given, Mapping) and step in given:
            steps.append(str(step))
            given = given[step]
    if details["type"] == "missing":
        steps.append(str(details["loc"][-1]))
    return ".".join(filter(None, [*steps, details.get("ctx", {}).get("place")]))


def _cause(details: ErrorDetails) -> str:
    given = reprlib.repr(details["input"])
    match details["type"]:
        case "setting":
            return details["msg"]
        case "missing":
            return "this setting is required."
        case "literal_error":
            allowed = re.findall("'(.*?)'", details["msg"])
            return f"{given} is not allowed. {suggest(details['input'], allowed)}"
        case "model_type" | "dict_type":
            return f"expected settings written as `key: value`, not {given}."
        case "too_short":
            return "this needs at least one entry."
        case _:
            return f"{details['msg'].replace('Input', 'this', 1)}, not {given}."


def is_study_file(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")
