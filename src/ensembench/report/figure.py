"""A finished figure, as it is stored and shown."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

Topic = Literal["field", "drivers", "errors", "cost", "inside"]
"""The part of a dataset's section that a figure belongs to."""


@dataclass(frozen=True)
class Figure:
    position: int
    """Its place among its dataset's figures, whichever worker drew it."""
    file_name: str
    title: str
    caption: str
    svg: str
    width: int
    height: int
    finding: str = ""
    """What there is to see in it. The caption then says how to read it."""
    topic: Topic = "inside"


def safe_name(name: str) -> str:
    """A user's name as part of a path or an anchor. Different names stay different, even ignoring case."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,59}", name):
        return name
    readable = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:40].strip("-") or "x"
    return f"{readable}.{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"
