"""No fault costs finished work or yields a wrong report."""

import contextlib
import os
import random
import shutil
import signal
import time

import psutil
import pytest

FAULTS = {
    "raises": ("raise ValueError('no <b>good')", "failed", "no \\<b>good"),
    "segfaults": ("import ctypes; ctypes.string_at(0)", "failed", "crashed"),
    "is_killed": ("os.kill(os.getpid(), 9)", "failed", "memory"),
    "exhausts": ("np.ones(2**57)", "failed", "out of memory"),
    "moves": ("os.chdir('data')", "failed", "working directory"),
    "leaves_children": ("os.fork() or time.sleep(600); os.kill(os.getpid(), 9)", "failed", "memory"),
    "asks": ("input()", "failed", "EOFError"),
    "hangs": ("time.sleep(600)", "timeout", "timeout"),
}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_and_wait_for_a_fit(project):
    process = project.start(*project.snakemake_command())
    wait_for((project / "fits.txt").exists)
    return process


def test_a_failing_model_costs_only_itself_and_is_retried_alone(project):
    models = project.noted("good", "fine", *FAULTS)
    models["hangs"]["timeout"] = 4
    ensembles = {"named": {"kind": "soft_vote", "members": ["good", "raises"]}, "all": {"kind": "soft_vote"}}
    project.study(models=models, ensembles=ensembles, split={"folds": 2, "repeats": 1})
    for name, (code, _, _) in FAULTS.items():
        project.write(f"{name}.fault", code)
    said = project.snakemake(ok=False)
    status = project.table("leaderboard").set_index("model").status.to_dict()
    expected = {name: state for name, (_, state, _) in FAULTS.items()} | {"named": "failed"}
    assert status == expected | dict.fromkeys(["good", "fine", "all", "baseline"], "ok")
    lines = project.report()["report.md"].decode().splitlines()
    for name, (_, _, reason) in FAULTS.items():
        assert any(name in line and reason in line for line in lines)
        assert f"{name} failed" in said
    assert any("| all" in line.replace("*", "") and "do without" in line for line in lines)

    project.fits()
    for name in FAULTS:
        (project / f"{name}.fault").unlink()
    assert "failed last time" in project.snakemake()
    assert project.fits() == sorted([*FAULTS] * 2)
    assert set(project.table("leaderboard").status) == {"ok"}


@pytest.mark.slow
def test_a_second_run_is_refused_and_an_interrupt_leaves_no_worker(project):
    project.study()
    project.write("a.fault", "time.sleep(600)")
    process = start_and_wait_for_a_fit(project)
    workers = psutil.Process(process.pid).children(recursive=True)
    assert workers
    assert "Another ensembench run" in project.snakemake(ok=False)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=30)[0]
    assert process.returncode == 130
    assert "Traceback" not in said
    assert not any(worker.is_running() for worker in workers)
    (project / "a.fault").unlink()
    project.snakemake()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_killing_the_command_ends_the_whole_run(project, number):
    project.study()
    project.write("a.fault", "os.fork(); time.sleep(600)")
    process = project.start("ensembench", "run", "config/config.yaml")
    wait_for((project / "fits.txt").exists)
    others = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert process.communicate(timeout=30)[0].rstrip().endswith("run the same command to go on.")

    def has_ended(other):
        with contextlib.suppress(psutil.NoSuchProcess):
            return other.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(has_ended, others)))


@pytest.mark.slow
def test_a_damaged_table_split_or_final_model_is_made_again(project):
    project.study(ensembles={})
    predict = ("predict", "config/config.yaml", "data/plants.csv", "-o", "out.csv")
    project.ensembench(*predict)
    expected = (project / "out.csv").read_text()
    for rule, fits in (("prepare", []), ("split", []), ("finalise", ["a"])):
        (path,) = (project / "results/s" / rule).glob("*/*.npz")
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 0xFF
        path.write_bytes(content)
        project.fits()
        project.ensembench(*predict)
        assert (project / "out.csv").read_text() == expected
        assert project.fits() == fits


@pytest.mark.slow
def test_a_final_model_that_crashes_gives_a_message_and_is_tried_again(project):
    project.study(ensembles={})
    project.snakemake()
    project.write("a.fault", "os.abort()")
    predict = ("predict", "config/config.yaml", "data/plants.csv", "-o", "out.csv")
    said = project.ensembench(*predict, ok=False)
    assert "a on all of plants could not be fitted: its process crashed" in said
    assert "Traceback" not in said
    (project / "a.fault").unlink()
    project.ensembench(*predict)
    assert (project / "out.csv").exists()


@pytest.mark.parametrize("moments", [1, pytest.param(20, marks=pytest.mark.slow)])
def test_after_a_kill_the_same_command_finishes_with_the_same_scores(new_project, moments):
    def study():
        project = new_project()
        project.study(models=project.noted("a", "b", "c", pause=0.1), split={"folds": 5, "repeats": 1})
        return project

    whole = study()
    began = time.monotonic()
    whole.snakemake()
    length, fits = time.monotonic() - began, len(whole.fits())
    chooser = random.Random(0)
    for _ in range(moments):
        project = study()
        process = project.start(*project.snakemake_command())
        time.sleep(chooser.uniform(0.1, 0.95) * length)
        process.kill()
        process.communicate()
        project.snakemake()
        assert project.report()["scores.csv"] == whole.report()["scores.csv"]
        assert fits <= len(project.fits()) <= fits + 2


def test_a_job_that_runs_though_its_output_is_there_hides_no_later_job(project):
    project.study(ensembles={})
    project.snakemake()
    last = sorted((project / "results/s/fit").glob("mine*/*.npz"))[-1]
    last.write_bytes(b"damaged")
    for folder in ("reports", "results/s/evaluate"):
        shutil.rmtree(project / folder)
    assert project.snakemake().rstrip().endswith("reports/s/index.html")
    assert "scores.csv" in project.report()


@pytest.mark.slow
def test_a_damaged_result_is_named_and_made_again(project):
    project.study()
    project.snakemake()
    scores = project.report()["scores.csv"]
    assert "same predictions" in project.ensembench("verify", "config/config.yaml")
    cut, flipped, _ = sorted((project / "results/s/fit").glob("mine*/*.npz"))
    cut.write_bytes(cut.read_bytes()[:500])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 0xFF
    flipped.write_bytes(content)
    said = project.ensembench("verify", "config/config.yaml", ok=False)
    assert all(f"{path.name} is damaged" in said for path in (cut, flipped))
    project.fits()
    shutil.rmtree(project / "results/s/evaluate")
    shutil.rmtree(project / "reports")
    project.snakemake()
    assert project.fits() == ["a", "a"]
    assert project.report()["scores.csv"] == scores


@pytest.mark.slow
def test_verify_names_a_model_that_is_not_reproducible(project):
    project.study(models=project.noted("a", "b"))
    project.write("b.fault", "y[:] = np.random.default_rng().permutation(y)")
    project.snakemake()
    said = project.ensembench("verify", "config/config.yaml", "--all", ok=False)
    assert said.count("b on plants") == 3
    assert "a on plants" not in said


@pytest.mark.parametrize("edited", ["mine.py", "data/plants.csv"])
@pytest.mark.slow
def test_an_edit_in_mid_run_never_lands_under_the_old_key(new_project, edited):
    clean, project = new_project(), new_project()
    for own in (clean, project):
        own.study()
    clean.snakemake()
    original = (project / edited).read_text()
    project.write("a.fault", "while os.path.exists('a.fault'): time.sleep(0.02)")
    process = start_and_wait_for_a_fit(project)
    project.write(edited, original.replace("fit(X, y)", "fit(X, 1 - y)").replace("Yes", "No", 20))
    (project / "a.fault").unlink()
    said = process.communicate(timeout=120)[0]
    if edited == "mine.py":
        assert "mine.py changed during the run" in said
        assert not list((project / "results/s/fit").glob("mine*/*.npz"))
    project.write(edited, original)
    project.snakemake()
    assert project.report()["scores.csv"] == clean.report()["scores.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("kilobytes", [3, 12, 35])
def test_a_disk_that_takes_no_more_gives_a_message_and_later_the_right_report(new_project, kilobytes):
    clean, project = new_project(), new_project()
    for own in (clean, project):
        own.study()
    clean.snakemake()
    # A limit on file size fails writes as a full disk does, and needs no privileges.
    said = project.call("prlimit", f"--fsize={kilobytes * 1000}", *project.snakemake_command(), ok=False)
    assert "too large" in said
    assert not (project / "reports/s/provenance.json").exists()
    assert project.report().get("scores.csv", clean.report()["scores.csv"]) == clean.report()["scores.csv"]
    project.snakemake()
    assert project.report()["scores.csv"] == clean.report()["scores.csv"]


@pytest.mark.slow
def test_fits_that_would_not_fit_in_memory_together_take_turns(project):
    project.study(models=project.noted("a", "b"))
    for tag in "ab":
        project.write(f"{tag}.fault", "os.mkdir('busy'); time.sleep(0.3); os.rmdir('busy')")
    project.call(*project.snakemake_command(), "--resources", "mem_mb=400")
    project.fits()
    assert "FileExistsError" in project.snakemake("--forceall", ok=False)
    assert len(project.fits()) == 6


@pytest.mark.slow
def test_all_cores_means_those_of_the_containers_quota(project):
    project.study(models=project.noted("a", "b"))
    for tag in "ab":
        project.write(f"{tag}.fault", "os.mkdir('busy'); time.sleep(0.3); os.rmdir('busy')")
    project.write("mocks/proclimits.py", "get_cpu_limit = lambda: 0.5\nget_memory_budget = lambda: None")
    project.env["PYTHONPATH"] = os.pathsep.join([str(project / "mocks"), os.environ.get("PYTHONPATH", "")])
    project.snakemake(cores="all")
    assert len(project.fits()) == 6
