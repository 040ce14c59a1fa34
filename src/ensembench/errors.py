"""Errors that reach the user as a short message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the way out."""


class SettingError(UserError):
    """A fault in one setting. Callers that know more of its place put that in front."""

    def __init__(self, place: str, message: str) -> None:
        super().__init__(place, message)
        self.place = place
        self.message = message

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"

    def within(self, outer: str) -> "SettingError":
        return SettingError(f"{outer}.{self.place}" if self.place else outer, self.message)


class NotApplicableError(Exception):
    """A method that is not defined for a dataset. It becomes a row of the report, not a failure."""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or some valid names when none is near."""
    names = list(valid)
    by_folded_case = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(wrong).casefold(), by_folded_case, n=1, cutoff=0.55)
    if nearest:
        return f"Did you mean {by_folded_case[nearest[0]]!r}?"
    if not names:
        return "There is none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else '.'}"
