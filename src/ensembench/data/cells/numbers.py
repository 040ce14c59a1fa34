"""Numbers as people write them: 1,234.5, 1.234,5, (12), 12-, $12, 12 kg."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ensembench.data.cells.arrays import (
    NO_TEXT,
    Cells,
    filled,
    folded,
    is_string,
    matches,
    without_markers,
)
from ensembench.errors import SettingError
from ensembench.store.arrays import Array

_OTHER_MARK = {".": ",", ",": "."}
_AMBIGUOUS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_WITH_UNIT = r"^[-+(]?[\d.,' ]*\d\)?(?P<unit> ?[^\d\s.,:/()-][^\d]{0,11}[23]?)$"
_REWRITES = (
    (r"[−–]", "-"),
    (r" ?[\p{Sc}%] ?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^-]+)-$", r"-\1"),
    (r"^([+-]) ", r"\1"),
    ("∞", "inf"),
    ("(?i)^true$", "1"),
    ("(?i)^false$", "0"),
)


def _pattern(mark: str) -> str:
    gap = f"[{_OTHER_MARK[mark]} '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+|[1-9]\d?({gap}\d\d)+{gap}\d{{3}})"
    return rf"(?i)^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


def parse(text: Cells, decimal: str | None, unit: str = "", as_fractions: bool = False) -> Array:
    """The numbers, NaN for other cells. `decimal` decides only for cells that both marks would fit."""
    bare = _bare(text, unit)
    if decimal is None and (ambiguous := matches(bare, _AMBIGUOUS)).any():
        cell = bare[int(np.argmax(ambiguous))].as_py()
        raise SettingError(
            "decimal",
            f"{cell} can be read with a decimal mark or a thousands separator, and no other number shows "
            'which. Set `decimal: "."` or `decimal: ","`, or save the file without thousands separators '
            "and with commas between cells.",
        )
    values = np.full(len(text), np.nan)
    for mark in (decimal or ".", _OTHER_MARK[decimal or "."]):
        fits = matches(bare, _pattern(mark)) & np.isnan(values)
        digits = pc.replace_substring_regex(bare.filter(fits), f"[{_OTHER_MARK[mark]} '’]", "")
        values[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    return np.where(has_percent_sign(text), as_fraction(values), values) if as_fractions else values


def has_percent_sign(cells: Cells) -> Array:
    # One look at all the bytes is far quicker than a search of each cell.
    content = bytes(cells.buffers()[2] or b"") if is_string(cells) else b""
    return matches(cells, "[%％]") if b"%" in content or not content.isascii() else np.zeros(len(cells), bool)


def as_fraction(percentages: Array) -> Array:
    """42.1 gives the very float that 0.421 is read as, which plain division can miss."""
    with np.errstate(over="ignore"):
        return np.round(percentages.astype(np.float64) * 1e10) / 1e12


def parse_plain(text: Cells, decimal: str | None) -> Cells | None:
    """What `parse` gives, many times faster, for a column of bare numbers. None for any other column."""
    for foreign in {".": "", ",": ".", None: ".,"}[decimal]:
        if pc.any(pc.match_substring(text, foreign)).as_py():
            return None
    # A cast that fails is slow, so the first cells show whether it is worth trying.
    for tidy in (lambda cells: cells, without_markers):
        try:
            if len(text) > 1000:
                _cast(tidy(text[:64]), decimal)
            parsed = _cast(tidy(text), decimal)
        except pa.ArrowInvalid:
            continue
        is_words = parsed.null_count == len(parsed) and pc.count_distinct(text).as_py() > 1
        return None if is_words else parsed
    return None


def _cast(text: Cells, decimal: str | None) -> Cells:
    return (pc.replace_substring(text, ",", ".") if decimal == "," else text).cast(pa.float64())


def mark_votes(text: Cells, unit: str = "") -> tuple[int, int]:
    """How many cells are numbers only with a decimal point, and how many only with a decimal comma."""
    if parse_plain(text, ".") is not None:
        # Arrow compiles a pattern for each call, and the full ones would cost a wide table half a minute.
        plain = without_markers(text)
        return int(np.sum(matches(plain, r"\.") & ~matches(plain, _AMBIGUOUS))), 0
    bare = _bare(text.filter(matches(text, "[.,]")), unit)
    point, comma = matches(bare, _pattern(".")), matches(bare, _pattern(","))
    return int(np.sum(point & ~comma)), int(np.sum(comma & ~point))


def shared_unit(text: Cells) -> str:
    """The one unit that follows the column's numbers, if there is one."""
    bare = _bare(text, "")
    units = pc.struct_field(pc.extract_regex(bare, _WITH_UNIT), "unit").drop_null()
    spellings = pc.unique(units).to_pylist()
    if len({spelling.strip() for spelling in spellings}) != 1:
        return ""
    # Beside bare numbers, a lone letter is a code (12A) or a multiple (12k) rather than a unit.
    is_lone_letter = len(spellings[0]) == 1 or spellings[0].strip() in ("k", "M", "bn", "million")
    return "" if is_lone_letter and len(units) < filled(bare).sum() else str(spellings[0].strip())


def _bare(text: Cells, unit: str) -> Cells:
    bare = folded(text)
    if unit:
        shortened = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(bare, 0, -len(unit)))
        bare = pc.if_else(pc.ends_with(bare, unit), shortened, bare)
    if matches(bare, r"[^\d.,e-]|-$").any():
        for pattern, replacement in _REWRITES:
            bare = pc.replace_substring_regex(bare, pattern, replacement)
    return pc.if_else(pc.equal(bare, ""), NO_TEXT, bare)
