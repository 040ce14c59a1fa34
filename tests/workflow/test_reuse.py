"""Nothing is fitted twice, and nothing stale is kept."""

import os
import shutil

import pytest

from ensembench.config.ensemble_kinds import ENSEMBLE_KINDS
from ensembench.config.kinds import MODEL_KINDS, OUTSIDE

FILES = {"index.html", "report.md", "leaderboard.csv", "scores.csv", "comparisons.csv", "findings.csv"}


def test_each_change_fits_only_what_depends_on_it(project):
    project.study(models=project.noted("a", "b"), ensembles={})
    said = project.snakemake()
    assert project.fits() == ["a"] * 3 + ["b"] * 3
    assert said.rstrip().endswith("reports/s/index.html")
    assert "jobid" not in said
    first = project.report()
    assert FILES | {"timings.csv", "metrics.json"} <= first.keys()

    models = project.noted("c", "b") | project.noted("a", max_depth=1)
    project.study(models=models, ensembles={})
    said = project.snakemake()
    assert project.fits() == ["a"] * 3 + ["c"] * 3
    assert "the parameters changed: a on plants" in said

    project.study(models=models, ensembles={"stack": {"kind": "stacking", "members": ["a", "b"]}})
    (project / "data/plants.csv").touch()
    project.snakemake()
    assert project.fits() == []
    assert "stack" in set(project.table("leaderboard").model)

    project.study(models=project.noted("a", "b"), ensembles={})
    project.snakemake()
    assert project.fits() == []
    assert project.report() == first

    listed = project.snakemake("prune", "--dry-run")
    assert "Would remove" in listed
    stored = set((project / "results").rglob("*.npz"))
    project.snakemake("prune")
    removed = stored - set((project / "results").rglob("*.npz"))
    assert sum("mine.Noted" in str(path) for path in removed) == 6
    assert all(str(path.relative_to(project.folder)) in listed for path in removed)
    shutil.rmtree(project / "reports")
    project.snakemake()
    assert project.fits() == []
    assert project.report() == first


@pytest.mark.slow
def test_changed_data_or_code_refits_but_saving_a_file_another_way_does_not(project):
    project.study(models=project.noted("a") | {"tree": {"kind": "tree"}}, ensembles={})
    project.snakemake()
    project.fits()
    project.write("data/plants.csv", project.add_table().to_csv(sep=";", decimal=",", index=False))
    project.snakemake()
    assert project.fits() == []
    project.write("mine.py", (project / "mine.py").read_text() + "\nimport helper\n")
    project.write("helper.py", "")
    assert "3 to fit, the code changed: a on plants" in project.snakemake()
    project.write("helper.py", "X = 1")
    assert "3 to fit, the code changed: a on plants" in project.snakemake("--dry-run")
    project.add_table(seed=1)
    assert "the data changed" in project.snakemake()
    assert project.fits() == ["a"] * 6


@pytest.mark.slow
def test_a_key_covers_the_files_that_a_fit_really_imported(project):
    del project.env["PYTHONDONTWRITEBYTECODE"]
    project.study(models={"a": {"kind": "code.model.Noted", "params": {"tag": "a"}}}, ensembles={})
    project.write("code/model.py", (project / "mine.py").read_text())
    project.write("secrets.py", "raise SystemExit")
    project.write(
        "a.fault", "import sys; sys.path.insert(0, 'lib'); import hidden; self.max_depth = hidden.DEPTH"
    )
    scores = []
    for depth in (1, 9, 1):
        project.write("lib/hidden.py", f"DEPTH = {depth}")
        os.utime(project / "lib/hidden.py", (1, 1))  # Bytecode would take it for the same file.
        assert "secrets.py" in project.snakemake()
        scores.append(project.report()["scores.csv"])
    assert scores[0] == scores[2] != scores[1]
    assert project.fits() == ["a"] * 6


@pytest.mark.slow
def test_a_report_is_rebuilt_from_stored_results_whatever_code_made_them(project):
    project.study(models=project.noted("a", "b"))
    project.snakemake()
    first, stored = project.report(), sorted((project / "results").rglob("*"))
    project.write("mine.py", "raise SystemExit")
    shutil.rmtree(project / "reports")
    project.ensembench("report", "config/config.yaml")
    assert project.report() == first
    assert sorted((project / "results").rglob("*")) == stored


def test_a_report_is_rebuilt_from_format_1(project, repository):
    shutil.copytree(repository / "tests/store/released/format_1", project.folder, dirs_exist_ok=True)
    then = project.table("leaderboard", "old").set_index("model")["mean"].sort_index()
    project.write("old.yaml", "calibrate: false\nmetric: accuracy\n" + (project / "old.yaml").read_text())
    project.ensembench("report", "old.yaml")
    now = project.table("leaderboard", "old").set_index("model")["mean"].sort_index()
    assert now.to_dict() == pytest.approx(then.to_dict())


@pytest.mark.slow
def test_a_new_version_of_a_library_refits_only_the_models_that_use_it(project):
    site = project / "env/site-packages"
    project.env["PYTHONPATH"] = str(site)
    project.study(
        models=project.noted("a") | {"theirs": {"kind": "theirs.Noted", "params": {"tag": "theirs"}}}
    )
    project.write("env/site-packages/theirs.py", (project / "mine.py").read_text())
    project.write("env/site-packages/theirs.dist-info/top_level.txt", "theirs")
    for version in ("1.0", "1.1"):
        project.fits()
        project.write("env/site-packages/theirs.dist-info/METADATA", f"Name: theirs\nVersion: {version}\n")
        said = project.snakemake()
    assert project.fits() == ["theirs"] * 3
    assert "theirs is now 1.1" in said


def test_bad_input_is_refused_before_any_fit(project):
    good = {"source": "data/plants.csv", "target": "thrives"}
    project.study(datasets={"good": good, "bad": good | {"target": "thrive"}})
    said = project.snakemake(ok=False)
    assert "config/config.yaml: datasets.bad.target: " in said
    assert "Did you mean 'thrives'?" in said
    assert "Error in rule" not in said
    project.study(models=project.noted("a", max_dept=2))
    assert "models.a.params.max_dept: " in project.snakemake(ok=False)
    assert project.fits() == []


def every_kind(project, kinds, **split):
    small = {
        kind: {"params": {MODEL_KINDS[kind].size: 8}} if MODEL_KINDS[kind].size else {} for kind in kinds
    }
    plants = {"source": "data/plants.csv"}
    project.study(
        datasets={target: plants | {"target": target} for target in ("thrives", "soil", "height")},
        split={"folds": 2, "repeats": 1, **split},
        models={kind: {"kind": kind, **own} for kind, own in small.items()}
        | {
            "swept": {"kind": "random_forest", "grid": {"n_estimators": [2, 4], "max_depth": [1, 3]}},
            "tuned": {"kind": "tree", "tune": {"random": {"max_depth": {"low": 1, "high": 6}}, "budget": 3}},
            "bayes": {"kind": "sklearn.naive_bayes.GaussianNB"},
        },
        ensembles={kind: {"kind": kind} for kind in ENSEMBLE_KINDS},
    )


@pytest.mark.parametrize(
    ("kinds", "split"),
    [
        ([kind for kind in MODEL_KINDS if kind not in ("catboost", OUTSIDE)], {}),
        pytest.param(
            [kind for kind in MODEL_KINDS if kind != OUTSIDE],
            {"validation": "out_of_fold", "inner_folds": 3},
            marks=pytest.mark.services,
        ),
    ],
)
@pytest.mark.slow
def test_every_kind_gives_the_same_scores_in_any_folder_on_any_cores(new_project, kinds, split):
    one, two = new_project(), new_project()
    for cores, project in enumerate((one, two), 1):
        every_kind(project, kinds, **split)
        project.snakemake(cores=cores)
    assert one.report()["scores.csv"] == two.report()["scores.csv"]
    board = one.table("leaderboard")
    assert len(board) == 3 * (len(kinds) + 6 + len(ENSEMBLE_KINDS))
    left_out = board[board.status != "ok"]
    assert set(left_out.status) == {"not_applicable"}
    assert set(left_out.dataset) == {"height"}
    assert set(left_out.model) == {"bayes", "hard_vote", "rank_average", "zscore_average", "minmax_average"}
    seconds = one.table("timings").groupby("model").fit_seconds.sum()
    assert seconds["soft_vote"] > seconds[["random_forest", "gbdt", "mlp"]].sum()


@pytest.mark.slow
def test_analyses_reach_the_report_and_changing_one_dataset_redraws_only_its_figures(project):
    datasets = {"wine": {"source": "wine"}, "cubic": {"source": "cubic"}}
    analyses = {
        "bias_variance": {"repeats": 3},
        "learning_curve": {"repeats": 2},
        "importance": {"repeats": 2},
    }
    models = {"forest": {"kind": "random_forest", "grid": {"n_estimators": [2, 5]}}}
    project.study(datasets=datasets, models=models, analyses=analyses)
    project.snakemake()
    page = project.report()["report.md"].decode().lower()
    assert all(words in page for words in ("variance", "learning curve", "importance"))
    drawn = set((project / "results/s/draw").iterdir())
    datasets["cubic"]["params"] = {"n_samples": 100}
    project.study(datasets=datasets, models=models, analyses=analyses)
    project.snakemake()
    assert len(set((project / "results/s/draw").iterdir()) - drawn) == 1


@pytest.mark.slow
def test_inner_folds_as_jobs_of_their_own_change_no_score_and_are_fitted_once(new_project):
    shared, whole = new_project(), new_project()
    study = {
        "split": {"test": 0.1, "validation": "out_of_fold"},
        "models": shared.noted("a") | {"mlp": {"kind": "mlp", "params": {"max_iter": 3}}},
        "ensembles": {"stack": {"kind": "stacking"}},
    }
    # A timeout keeps a split's fits in one job.
    for project, limit in ((shared, {}), (whole, {"timeout": 600})):
        project.study(**study, **limit)
        project.add_table(rows=40_000)
        project.snakemake()
        assert project.fits() == ["a"] * 4
    assert len(list((shared / "logs/s/inner_fit").glob("*Noted*/*.log"))) == 3
    assert not (whole / "logs/s/inner_fit").exists()
    assert shared.report()["scores.csv"] == whole.report()["scores.csv"]
    shared.study(**study | {"ensembles": {}})
    shared.snakemake()
    assert shared.fits() == []


@pytest.mark.slow
def test_a_failed_inner_fold_fails_its_model_until_the_next_run(project):
    project.study(split={"test": 0.1, "validation": "out_of_fold"})
    project.add_table(rows=40_000)
    project.write("a.fault", "raise ValueError('no good')")
    assert "no good" in project.snakemake(ok=False)
    assert project.table("leaderboard").set_index("model").status["a"] == "failed"
    (project / "a.fault").unlink()
    project.snakemake()
    project.fits()
    assert "same predictions" in project.ensembench("verify", "config/config.yaml")
    assert project.fits() == ["a"] * 4
