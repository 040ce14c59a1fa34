"""The encoding of a text file."""

import codecs
import io
from pathlib import Path
from typing import TextIO

import charset_normalizer

from ensembench.data import limits
from ensembench.data.reading.packed import unpacked
from ensembench.errors import SettingError

WINDOWS = "cp1252"
BLOCK_BYTES = 1 << 20
SAMPLE_LINES = 200


def encoding_of(path: Path, legacy: str | None) -> str:
    """Unicode where the bytes are that, else `legacy` or Windows-1252.

    One legacy code page cannot be told from another by a few accented names, so none is guessed.
    """
    try:
        fallback = codecs.lookup(legacy or WINDOWS).name
    except LookupError as error:
        raise SettingError("encoding", f"there is no encoding {legacy!r}.") from error
    sample = _telling_bytes(path)
    candidates = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"] if _is_wide(sample) else ["utf_8", "utf_16"]
    best = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=10).best()
    return "utf_8" if not sample else best.encoding if best else fallback


def _is_wide(start: bytes) -> bool:
    """UTF-16 and UTF-32 pad each Latin character with zeros."""
    return start[:64].count(0) > len(start[:64]) / 4


def _telling_bytes(path: Path) -> bytes:
    """The first lines that are not ASCII, wherever in the file they are."""
    with unpacked(path) as file:
        block = file.read(BLOCK_BYTES)
        if _is_wide(block) or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return block[:256]
        size = 0
        while block:
            block += file.readline(limits.LONGEST_LINE_BYTES)
            if b"\n" not in block and b"\r" not in block:
                limits.check_line(len(block))
            if not block.isascii():
                return b"\n".join([line for line in block.splitlines() if not line.isascii()][:SAMPLE_LINES])
            size += len(block)
            limits.check_bytes(size)
            block = file.read(BLOCK_BYTES)
    return b""


def text_of(path: Path, encoding: str) -> TextIO:
    return io.TextIOWrapper(unpacked(path), "utf_8_sig" if encoding == "utf_8" else encoding, newline="")
