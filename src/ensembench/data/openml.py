"""What OpenML says of a dataset: where its file is, and which columns are what."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from ensembench.data import transfer
from ensembench.errors import UserError
from ensembench.store.files import write_bytes

SERVER_VARIABLE = "ENSEMBENCH_OPENML_SERVER"
SERVER = "https://www.openml.org"
_ADDRESS = re.compile(r"openml:\s*(?:(?P<id>\d+)|(?P<name>[^@/\s]+)(?:@(?P<version>\d+))?)", re.IGNORECASE)


@dataclass(frozen=True)
class Description:
    url: str
    md5: str
    target: str | None
    ignored: tuple[str, ...]
    """Row identifiers, and columns that the uploader marked as unfit to be features."""


def describe(address: str, record: Path) -> Description:
    """Ask OpenML once. The answer stays in `record`, so a name keeps meaning the same version."""
    if not record.exists():
        write_bytes(record, json.dumps(asdict(_ask(address)), indent=2).encode() + b"\n")
    try:
        return TypeAdapter(Description).validate_json(record.read_bytes())
    except ValueError as error:
        raise UserError(f"{record} is damaged. Delete it to ask OpenML again.") from error


def _ask(address: str) -> Description:
    match = _ADDRESS.fullmatch(address)
    if match is None:
        raise UserError(f"{address!r} is neither like openml:61 nor like openml:mnist_784@1.")
    try:
        number = match["id"] or _number_of(match["name"], match["version"])
        reply = _get(f"data/{number}")["data_set_description"]
        targets = _names(reply.get("default_target_attribute"))
        ignored = _names(reply.get("row_id_attribute")) + _names(reply.get("ignore_attribute"))
        return Description(
            reply["url"], reply["md5_checksum"], targets[0] if len(targets) == 1 else None, ignored
        )
    except transfer.StatusError as error:
        raise UserError(
            f"OpenML did not give {address}; check its id, or name and version. {error}"
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"OpenML's reply on {address} does not describe a dataset. Try again later."
        ) from error


def _number_of(name: str, version: str | None) -> int:
    which = f"data_version/{version}" if version else "status/active"
    listed = _get(f"data/list/data_name/{quote(name.lower())}/limit/2/{which}")["data"]["dataset"]
    return int(min(listed, key=lambda dataset: int(dataset["version"]))["did"])


def _names(given: str | list[str] | None) -> tuple[str, ...]:
    names = given.split(",") if isinstance(given, str) else given or []
    return tuple(name.strip(' "') for name in names if name)


def _get(query: str) -> Any:
    server = os.environ.get(SERVER_VARIABLE, SERVER).rstrip("/")
    with TemporaryDirectory() as folder:
        reply = Path(folder, "reply.json")
        transfer.download(f"{server}/api/v1/json/{query}", None, reply, None)
        return json.loads(reply.read_bytes())
