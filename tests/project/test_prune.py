import shutil

import pytest


@pytest.mark.slow
def test_prune_removes_only_our_results_that_no_study_or_report_rests_on(project):
    def results():
        return {path for path in (project / "results").rglob("*") if path.is_file()}

    project.study(models=project.noted("a", "b"), ensembles={})
    project.snakemake()
    project.study(ensembles={})
    project.snakemake("--config", "seed=3")
    report, fit = project.report(), next((project / "results/s/fit").glob("*/*"))
    own = ["results/2024/paper/run1/thesis.csv", f"{fit.parent}/notes.npz", "results/s/fit/kept/copy.npz"]
    for path in own:
        project.write(path, "mine")
    shutil.copy(fit, project / own[-1])
    before = results()
    assert "Would remove" in project.snakemake("prune", "--dry-run")
    assert results() == before
    project.snakemake("prune")
    removed = [path.parts[-3] for path in before - results()]
    assert removed.count("fit") == 3  # Those of b.
    assert all((project / path).exists() for path in own)
    project.fits()
    project.snakemake("--config", "seed=3")
    assert project.report() == report
    project.snakemake()
    assert project.fits() == []
