"""Running each side of a comparison as a whole process, from cold, on two cores."""

import compileall
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
SHARED = Path(os.environ.get("ENSEMBENCH_DATA", HERE.parents[1] / "shared" / "data"))
CORES = 2
PEERS = {
    "autogluon": ["autogluon.tabular[lightgbm,catboost]", "xgboost-cpu"],
    "autogluon_torch": ["autogluon.tabular[lightgbm,catboost]", "xgboost-cpu", "torch==2.13.0"],
    "intelex": ["scikit-learn-intelex"],
    "release": [f"git+{HERE.parent.as_uri()}@c43b475"],
}

# pip compiles what it installs, the peers included, but not a project that is installed for editing.
compileall.compile_dir(HERE.parent / "src", quiet=1)


@dataclass(frozen=True)
class Usage:
    wall: float = 0
    cpu: float = 0
    megabytes: float = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.wall + other.wall, self.cpu + other.cpu, max(self.megabytes, other.megabytes))

    def __str__(self) -> str:
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU {self.megabytes:6.0f} MB"


def fresh_folder(*names: str) -> Path:
    folder = WORK.joinpath("runs", *names)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def measure(command: Sequence[object], folder: Path) -> Usage:
    """Memory is the peak sum of resident sizes over the process and all below it."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    seconds: dict[int, float] = {}
    peak, began, before = 0, time.perf_counter(), os.times()
    with (folder / "output.log").open("a") as log:
        process = psutil.Popen([str(part) for part in command], cwd=folder, stdout=log, stderr=log)
        while True:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                seconds |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            with contextlib.suppress(psutil.TimeoutExpired):
                status = process.wait(0.2)
                break
    wall, after = time.perf_counter() - began, os.times()
    if status:
        raise SystemExit(f"{command[0]} failed: see {folder / 'output.log'}")
    # The system counts only processes that were waited for, and sampling misses each one's last moments.
    waited = sum(after[2:4]) - sum(before[2:4])
    return Usage(wall, max(waited, sum(seconds.values())), peak / 1e6)


def ensembench(folder: Path, *arguments: object, released: bool = False) -> Usage:
    """This version or, if `released`, 0.2.0."""
    python = installed("release") if released else Path(sys.executable)
    return measure([python.with_name("ensembench"), *arguments, "--cores", CORES], folder)


def snakemake(folder: Path, *arguments: str) -> Usage:
    program = [Path(sys.executable).with_name("snakemake"), *arguments]
    files = ["--snakefile", HERE.parent / "Snakefile", "--configfile", "study.yaml"]
    return measure([*program, "--cores", CORES, *files], folder)


def run_study(folder: Path, study: dict[str, Any], released: bool = False) -> Usage:
    (folder / "study.yaml").write_text(json.dumps({**study, "name": "study"}))
    return ensembench(folder, "run", "study.yaml", released=released)


def means(folder: Path, metric: str) -> pd.Series:
    scores = pd.read_csv(folder / "reports/study/scores.csv")
    return scores[scores.metric == metric].groupby("model").value.mean()


def run_peer(environment: str | None, script: str, folder: Path, *arguments: object) -> tuple[Usage, Any]:
    """A script under peers/ leaves its scores in scores.json."""
    python = sys.executable if environment is None else installed(environment)
    usage = measure([python, HERE / "peers" / script, *arguments], folder)
    return usage, json.loads((folder / "scores.json").read_text())


def installed(peer: str) -> Path:
    python = WORK / "envs" / peer / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEERS[peer]], check=True)
    return python
