import dataclasses
import io
import re
import subprocess

import numpy as np
import pandas as pd
import pytest

from ensembench.report.across import across_report
from ensembench.scoring.evaluation import Design, Evaluation, ScoredModel

AWKWARD = ["tree[depth=3]", "*50% & $5 #1_a", '\\input{x}~^`<é>|"', "=模型 λ ð"]


def blank(kind, **fields):
    required = [own.name for own in dataclasses.fields(kind) if own.default is own.default_factory]
    return kind(**dict.fromkeys(required, ()) | fields)


def scored_suite(models, datasets):
    """Each model's R² falls with its place in `models`, give or take some noise."""
    rng, design = np.random.default_rng(0), blank(Design, rows=1200, features=8, splits=5)
    evaluations = []
    for dataset in datasets:
        means = rng.normal(-np.arange(len(models)) / len(models), 0.2)
        leaderboard = [
            ScoredModel(name, "knn", "single", "ok", mean=mean, timings={0: (0.01 * 1.3 ** (n * 7 % 17), 0)})
            for n, (name, mean) in enumerate(zip(models, means, strict=True))
        ]
        leaderboard.sort(key=lambda own: -own.mean)
        fields = {"metric": "r2", "decimals": 3, "design": design}
        evaluations.append(blank(Evaluation, name=dataset, leaderboard=tuple(leaderboard), **fields))
    return evaluations


@pytest.fixture(scope="module")
def suite():
    return scored_suite([*AWKWARD, "mine", "plain"], [*AWKWARD, *map(str, range(41))])


@pytest.fixture(scope="module")
def files(suite):
    return across_report(suite, "mine").files


def test_the_csv_files_agree_with_pandas_ranks(suite, files):
    means = pd.DataFrame([{own.name: own.mean for own in e.leaderboard} for e in suite])
    across = pd.read_csv(io.BytesIO(files["across.csv"]), index_col="model")
    assert list(across.columns[:5]) == ["mean_rank", "win_rate", "elo", "elo_low", "elo_high"]
    assert list(across.mean_rank) == pytest.approx(sorted(means.rank(axis=1, ascending=False).mean()))
    wins = pd.read_csv(io.BytesIO(files["wins.csv"]), index_col="model")
    assert wins.loc["mine", "plain"] == (means.mine > means.plain).sum()


def test_figures_are_a_column_wide_and_hold_no_date_or_bitmap_font(files):
    figures = [content for name, content in files.items() if name.endswith(".pdf")]
    assert len(figures) == 4
    for content in figures:
        assert re.search(rb"/MediaBox \[ 0 0 234 ", content)
        assert not re.search(rb"/Type3|/CreationDate", content)


def test_one_dataset_has_its_leaderboard_and_no_ranking(suite):
    report = across_report(suite[:1])
    assert (report.headline, report.blocks, report.files["across.csv"].count(b"\n")) == ((), (), 1)
    assert b"\\toprule" in report.files["paper/leaderboard.tex"]
    assert across_report([]).files.keys() >= {"across.csv", "paper/datasets.tex"}


@pytest.mark.services
def test_the_tables_compile_and_fit_the_page_whatever_the_names(files, tmp_path):
    (tmp_path / "paper").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    body = [f"\\noindent\\input{{{name}}}\\par" for name in files if name.endswith(".tex")]
    body += [f"\\noindent\\includegraphics{{{name}}}\\par" for name in files if name.endswith(".pdf")]
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\textwidth=6.75in\begin{document}\small"
    (tmp_path / "main.tex").write_text("\n".join([head, *body, r"\end{document}"]))
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "main"], cwd=tmp_path, input=b"", capture_output=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull" not in done.stdout
    text = subprocess.check_output(["pdftotext", "-layout", "main.pdf", "-"], cwd=tmp_path, text=True)
    assert "tree[depth=3]" in text
    assert "50% & $5 #1" in text
