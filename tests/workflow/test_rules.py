"""The workflow behaves as a Snakemake user expects."""

import re

import pandas as pd
import pytest

INCLUDE = "from ensembench.workflow import SNAKEFILE\n\ninclude: SNAKEFILE\n"
OWN_RULES = """
rule clean:
    input: "data/plants.csv"
    output: "data/clean.csv"
    params: rows=config["user"]["rows"]
    shell: "head -n {params.rows} {input} > {output}"

rule paper:
    input: "reports/s/leaderboard.csv", "results/s/predictions.parquet", "results/s/splits.parquet"
    output: "paper.txt"
    shell: "cp {input[0]} {output}"
"""
RIVAL = """
rule rival:
    input: "results/s/splits.parquet"
    output: "rival.csv"
    run:
        import pandas as pd
        rows = pd.read_parquet(input[0]).query("role != 'train'")
        truth = pd.read_csv("data/plants.csv").thrives.to_numpy()[rows.row]
        rows = rows.assign(prediction=truth, probability_Yes=0.1 + 0.8 * (truth == "Yes"))
        rows.to_csv(output[0], index=False)
"""


def rules_in(graph):
    return set(re.findall(r'label = "(\w+)', graph))


def test_own_rules_make_the_source_and_follow_the_outputs(project):
    def study(rows):
        datasets = {"plants": {"source": "data/clean.csv", "target": "thrives"}}
        project.study("studies/own.yaml", datasets=datasets, user={"rows": rows})

    study(121)
    project.write("Snakefile", f'configfile: "studies/own.yaml"\n{INCLUDE}{OWN_RULES}')
    project.snakemake("paper.txt")
    first = (project / "paper.txt").read_text()
    predictions, splits = (
        pd.read_parquet(project / f"results/s/{name}.parquet") for name in ("predictions", "splits")
    )
    assert list(predictions)[:6] == ["dataset", "model", "split", "row", "actual", "prediction"]
    assert set(splits.role) == {"train", "validation", "test"}
    own = predictions[predictions.model == "a"].sort_values("row")
    assert own.actual.tolist() == pd.read_csv(project / "data/clean.csv").thrives.tolist()
    assert own.split.tolist() == splits[splits.role == "test"].sort_values("row").split.tolist()
    assert "Nothing to be done" in project.snakemake("paper.txt", "--dry-run")

    study(101)
    project.snakemake("paper.txt")
    assert (project / "paper.txt").read_text() == (project / "reports/s/leaderboard.csv").read_text() != first
    assert pd.read_parquet(project / "results/s/splits.parquet").row.max() == 99
    project.ensembench("predict", "studies/own.yaml", "data/plants.csv", "-o", "out.csv")
    assert len(pd.read_csv(project / "out.csv")) == 150


@pytest.mark.slow
def test_own_rules_can_ask_for_the_reports_figures_and_tables(project):
    rule = """
rule paper:
    input: "reports/s/paper/leaderboard.tex", "reports/s/figures/plants/scores.svg",
           "reports/s/figures/mine.svg"
    output: "paper.txt"
    shell: "cat {input} > {output}"
"""
    project.write("Snakefile", INCLUDE + rule)
    project.write("reports/s/figures/mine.svg", "<svg id='mine'/>")
    for model in ("first", "second"):
        project.study(models=project.noted(model), ensembles={})
        project.snakemake("paper.txt")
        assert (project / "paper.txt").read_text().count(model) >= 2
        assert (project / "paper.txt").read_text().endswith("<svg id='mine'/>")
        assert "Nothing to be done" in project.snakemake("paper.txt", "--dry-run")
    assert "The report has no reports/s/paper/elo.pdf" in project.snakemake(
        "reports/s/paper/elo.pdf", ok=False
    )


@pytest.mark.slow
def test_snakemakes_own_views_and_flags_tell_the_truth(project):
    project.study(models=project.noted("a", "b"))
    pipeline = {"prepare", "split", "fit", "combine", "evaluate", "draw", "report", "all"}
    assert rules_in(project.snakemake("--rulegraph")) == pipeline
    assert "checkpoint" in project.snakemake("--dry-run")
    assert not (project / "results").exists()
    project.snakemake()
    assert rules_in(project.snakemake("--rulegraph")) == pipeline
    summary = [line.split("\t") for line in project.snakemake("--summary").splitlines() if "\t" in line][1:]
    assert {(line[-2], line[-1]) for line in summary} == {("ok", "no update")}
    project.snakemake("--report", "workflow.html")
    project.fits()
    assert "Report:" in project.snakemake("--forcerun", "fit")
    assert project.fits() == ["a"] * 3 + ["b"] * 3
    project.study(models=project.noted("a", "b", "c"), timeout=3600)
    said = project.snakemake("--dry-run")
    assert re.search(r"^fit +1$", said, re.MULTILINE)
    assert max(map(int, re.findall(r"runtime=(\d+)", said))) < 5


@pytest.mark.slow
def test_as_a_module_in_another_folder_it_gives_the_same_scores(new_project):
    plain, outer = new_project(), new_project()
    for project in (plain, outer):
        project.study(models=project.noted("a") | {"linear": {"kind": "linear", "params": {"C": 1e-5}}})
    plain.snakemake()
    study = (outer / "config/config.yaml").read_text().replace("1.0e-05", "1e-5")
    (outer / "config/config.yaml").unlink()
    outer.write("both.yaml", "samples: [1]\nbench:\n" + re.sub("^", "  ", study, flags=re.MULTILINE))
    outer.write(
        "elsewhere/Snakefile",
        'from ensembench.workflow import SNAKEFILE\nconfigfile: "both.yaml"\n'
        'module bench:\n    snakefile: SNAKEFILE\n    config: config["bench"]\n'
        "use rule * from bench as bench_*\n",
    )
    plain.call("snakemake", "-s", outer / "elsewhere/Snakefile", "--directory", outer.folder, "--cores", "2")
    assert outer.report()["scores.csv"] == plain.report()["scores.csv"]


@pytest.mark.slow
def test_a_rule_can_run_a_rival_on_the_studys_splits(project):
    project.study(models=project.noted("a") | {"rival": {"kind": "predictions", "source": "rival.csv"}})
    project.write("Snakefile", INCLUDE + RIVAL)
    project.ensembench("run", "config/config.yaml")
    board = project.table("leaderboard").set_index("model")
    assert board.loc["rival", "mean"] == 1
    assert board.loc["soft_vote", "mean"] > board.loc["a", "mean"]
    assert set(board.status) == {"ok"}


@pytest.mark.slow
def test_a_run_replaces_and_removes_only_the_reports_own_files(project):
    project.study()
    project.write("reports/s/report.md", "Mine.")
    project.write("reports/s/figures/my_chart.svg", "<svg/>")
    assert "reports/s/report.md is not ensembench's" in project.snakemake(ok=False)
    assert (project / "reports/s/report.md").read_text() == "Mine."
    assert project.fits() == []
