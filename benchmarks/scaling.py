"""The default study through each interface, at ten times the rows, text and levels.

python benchmarks/scaling.py [CASE ...]
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CORES, ensembench, fresh_folder, measure, snakemake
from sklearn.datasets import make_friedman1


@dataclass(frozen=True)
class Case:
    """Ten columns of numbers, a code and a text, all of which bear on the target."""

    rows: int = 2000
    words: int = 8
    levels: int = 50

    def frame(self) -> pd.DataFrame:
        rng = np.random.default_rng(0)
        values, target = make_friedman1(self.rows, noise=1, random_state=0)
        codes = rng.integers(self.levels, size=self.rows)
        words = rng.zipf(1.3, (self.rows, self.words)) % 5000
        target += 2 * rng.normal(size=self.levels)[codes]
        target += 2 * rng.normal(size=5000)[words].sum(axis=1) / self.words**0.5
        spelt = np.array(["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(5000)])
        return (
            pd.DataFrame(values.round(4))
            .add_prefix("x")
            .assign(
                shop=np.char.add("s", codes.astype(str)), note=list(map(" ".join, spelt[words])), y=target
            )
        )


CASES = {"base": Case(), "rows": Case(rows=20_000), "text": Case(words=80), "levels": Case(levels=500)}
STUDY = {"name": "study", "datasets": {"table": {"source": "../table.csv", "target": "y"}}}
PREDICT = ("predict", "study.yaml", "../table.csv", "--output", "out.csv")
RUN_IN_PYTHON = f"import ensembench; assert not ensembench.run('study.yaml', cores={CORES}).failures"
PREDICT_IN_PYTHON = (
    "import ensembench, pandas; ensembench.load('study').model().predict(pandas.read_csv('../table.csv'))"
)


def time_interfaces(case: Case) -> dict[str, float]:
    def project(name: str) -> Path:
        folder = fresh_folder("scaling", name)
        (folder / "study.yaml").write_text(json.dumps(STUDY))
        return folder

    case.frame().to_csv(fresh_folder("scaling") / "table.csv", index=False)
    plain, command, python = map(project, ("snakemake", "command", "python"))
    usage = snakemake(plain)
    return {
        "snakemake": usage.wall,
        "megabytes": usage.megabytes,
        "command": ensembench(command, "run", "study.yaml").wall,
        "python": measure([sys.executable, "-c", RUN_IN_PYTHON], python).wall,
        "again": snakemake(plain).wall,
        "first predict": ensembench(command, *PREDICT).wall,
        "next predict": ensembench(command, *PREDICT).wall,
        "--interval": ensembench(command, *PREDICT, "--interval", 0.9).wall,
        "--explain": ensembench(command, *PREDICT, "--explain").wall,
        "in python": measure([sys.executable, "-c", PREDICT_IN_PYTHON], command).wall,
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        print(pd.DataFrame({name: time_interfaces(CASES[name])}).T.round(1).to_string(), flush=True)
