"""Time and memory to read, audit and split a large CSV file, against `pandas.read_csv` alone.

    python benchmarks/reading.py [--rows 1000000] [--columns 50] [--table numbers|mixed]

Each side runs in a fresh process, and may use every core.
The target is at most 3 times the time, and 3 times the table's memory.
"""

import argparse
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data.prepare import prepare
from ensembench.splits.make import make_splits
from ensembench.store.files import replacing

WORK = Path(__file__).parent / ".work"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    imports_bytes: int
    peak_bytes: int
    table_bytes: int


def write_table(path: Path, rows: int, columns: int, kind: str) -> None:
    """Measurements with six decimals. A mixed table also has categories, blanks, dates, an id and copies."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"x{number}": rng.normal(size=rows).round(6) for number in range(columns - 1)})
    frame["y"] = np.where(frame["x0"] + rng.normal(size=rows) > 0, "yes", "no")
    if kind == "mixed":
        for number, name in enumerate(frame.columns[3:-1]):
            if number % 5 == 0:
                frame[name] = pd.Categorical.from_codes(
                    rng.integers(20, size=rows), list("abcdefghijklmnopqrst")
                )
            elif number % 5 == 1:
                frame[name] = frame[name].mask(rng.random(rows) < 0.05)
            elif number % 5 == 2:
                frame[name] = rng.integers(100, size=rows)
        frame["x1"] = (np.datetime64("2020-01-01") + rng.integers(1500, size=rows)).astype(str)
        frame = frame.iloc[np.where(rng.random(rows) < 0.01, rng.integers(rows, size=rows), np.arange(rows))]
        frame["x2"] = np.arange(rows)
    with replacing(path) as temporary:
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), temporary, options)


def with_pandas(path: Path) -> int:
    return int(pd.read_csv(path).memory_usage(deep=True).sum())


def with_ensembench(path: Path) -> int:
    table = prepare(TableSettings(source=str(path), target="y"), 0, WORK, os.cpu_count() or 1).table
    make_splits(table, SplitSettings(), 0)
    return table.values.nbytes


def measure(read: Callable[[Path], int], path: Path) -> Cost:
    imports_bytes = psutil.Process().memory_info().rss
    start, cpu_start = time.perf_counter(), time.process_time()
    table_bytes = read(path)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, cpu_seconds, imports_bytes, peak, table_bytes)


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--table", choices=("numbers", "mixed"), default="numbers")
    given = parser.parse_args()
    path = WORK / f"{given.table}-{given.rows}x{given.columns}.csv"
    if not path.exists():
        in_fresh_process(write_table, path, given.rows, given.columns, given.table)
    theirs, ours = (in_fresh_process(measure, read, path) for read in (with_pandas, with_ensembench))
    print(f"{path.name}: {megabytes(path.stat().st_size)} on disk, {megabytes(theirs.table_bytes)} in pandas")
    for name, cost in (("pandas.read_csv", theirs), ("read, audit, split", ours)):
        memory = f"peak {megabytes(cost.peak_bytes)}, of which imports {megabytes(cost.imports_bytes)}"
        print(f"{name:20}{cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} CPU s   {memory}")
    print(f"time: {ours.seconds / theirs.seconds:.2f} times pandas'")
    print(f"CPU time: {ours.cpu_seconds / theirs.cpu_seconds:.2f} times pandas'")
    print(f"peak memory, imports included: {ours.peak_bytes / theirs.table_bytes:.2f} times the table's")


if __name__ == "__main__":
    main()
