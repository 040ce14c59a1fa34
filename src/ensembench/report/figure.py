"""A finished figure, as it is stored and shown."""

import hashlib
import re
from dataclasses import dataclass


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


def safe_name(name: str) -> str:
    """A user's name as part of a path or an anchor. Different names stay different, even ignoring case."""
    if re.fullmatch(r"[a-z0-9_][a-z0-9_-]{0,59}", name):
        return name
    readable = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:40].strip("-") or "x"
    return f"{readable}.{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:10]}"
