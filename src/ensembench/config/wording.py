"""Numbers and lists as messages, the verdict and the pages write them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsInt

MISSING = "–"


def decimals_for(value: float, reach: float) -> int:
    """Enough decimals for three digits of a score and two of its interval's half-width, within reason."""
    if not math.isfinite(value) or value == 0:
        return 3
    of_value = 2 - math.floor(math.log10(abs(value)))
    of_reach = 1 - math.floor(math.log10(reach)) if reach > 0 else of_value
    return max(0, min(max(of_value, of_reach), of_value + 1))


def number(value: float, decimals: int | None = None, signed: bool = False) -> str:
    if not math.isfinite(value):
        return MISSING
    decimals = decimals_for(value, 0) if decimals is None else decimals
    sign = "+" if signed and round(value, decimals) else ""
    if value and (decimals > 7 or abs(value) >= 1e10):
        return f"{value:{sign}.3g}"
    return f"{value:{sign}z,.{min(decimals, 7)}f}"


def span(low: float, high: float, decimals: int, signed: bool = False) -> str:
    if math.isnan(low):
        return MISSING
    return f"{number(low, decimals, signed)} to {number(high, decimals, signed)}"


def percent(share: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def p_value(p: float) -> str:
    if p < 0.001:
        return "< 0.001"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_clause(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return MISSING
    if seconds < 0.001:
        return "< 1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 99.95 else f"{seconds:,.0f} s"


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'s' * (int(count) != 1)}"


def listed(names: Sequence[str], most: int = 6, last: str = "and") -> str:
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"]
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def first_few(items: Any, most: int, spell: Callable[[Any], str] = str) -> str:
    """A sample of a sequence that may be very long."""
    return ", ".join(map(spell, items[:most])) + (f" and {len(items) - most:,} more" * (len(items) > most))


def quoted(items: Any, most: int = 5) -> str:
    """A sample of the user's cells or names."""
    return first_few(
        items, most, lambda item: repr(text if len(text := str(item)) <= 60 else f"{text[:60]}…")
    )


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the rest of `macro F1` alone."""
    return text[:1].upper() + text[1:]


def one_line(text: str, most: int | None = None) -> str:
    """Without line breaks or control characters, and cut in the middle, as names often differ at the end."""
    text = "".join(" " if ord(c) < 32 or 127 <= ord(c) < 160 or c in "\ufffe\uffff" else c for c in text)
    if most is None or len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
