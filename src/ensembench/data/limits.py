"""The sizes past which a table is refused."""

from ensembench.errors import SettingError, UserError

FEWEST_ROWS = 10
MOST_ROWS = 20_000_000
MOST_COLUMNS = 50_000
MOST_CELLS = 1_000_000_000
MOST_CLASSES = 1_000
MOST_SPLITS = 5_000
MOST_ROWS_IN_ALL_SPLITS = 250_000_000
MOST_UNPACKED_BYTES = 10 * 10**9
LONGEST_LINE_BYTES = 8 << 20


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (columns, MOST_COLUMNS, "columns"),
        (rows, MOST_ROWS, "rows"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > limit:
            raise UserError(f"it has more than {limit:,} {unit}, which is the limit. Use a part of it.")


def check_splits(splits: int, rows: int, place: str) -> None:
    most = min(MOST_SPLITS, MOST_ROWS_IN_ALL_SPLITS // rows)
    if splits > most:
        raise SettingError(
            place, f"this makes {splits:,} splits, and the limit for {rows:,} rows is {most:,}. Use fewer."
        )


def check_bytes(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise UserError(
            f"it holds more than {MOST_UNPACKED_BYTES:,} bytes unpacked, which is the limit. Use a part."
        )


def check_line(size: int) -> None:
    if size >= LONGEST_LINE_BYTES:
        raise UserError(f"a line is longer than {LONGEST_LINE_BYTES:,} characters, which is the limit.")
