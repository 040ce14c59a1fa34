import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from ensembench.config.load import read_mapping
from ensembench.project import pins
from ensembench.project.init import init_project
from ensembench.project.quickstart import write_config
from ensembench.project.stages import track, tracked_studies


@pytest.fixture(autouse=True)
def in_a_repository(tmp_path, monkeypatch):
    """Starting DVC itself takes seconds, so it is left to the slow tests."""
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    for folder in (".dvc", "config", "data/raw/sales"):
        Path(folder).mkdir(parents=True)


def is_ignored(path):
    return subprocess.run(["git", "check-ignore", "--quiet", path]).returncode == 0


def test_init_overwrites_nothing_of_the_users():
    own = {
        "config/schema.json": b'{"title": "Study"}',
        "config/other.yaml": b"datasets: [raw, clean]\n",
        "Snakefile": b"rule mine: ...\n",
        "requirements.lock": b"numpy==1\n",
        ".gitignore": "café".encode("cp1252"),
        "dvc.yaml": b"# Mine\nstages:\n  clean:\n    cmd: 'make clean'\n",
    }
    for name, content in own.items():
        Path(name).write_bytes(content)
    said = init_project(Path())
    assert all(Path(name).read_bytes().startswith(content) for name, content in own.items())
    assert all(name in said for name in ("schema.json", "other.yaml", "Snakefile"))
    assert "schema.json" not in Path("config/config.yaml").read_text()


def test_init_again_changes_nothing():
    init_project(Path())
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert "left as it is" not in init_project(Path())
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_git_ignores_and_dvc_owns_only_what_a_study_makes():
    init_project(Path())
    track(write_config("sales", "data/raw/sales/2024.csv", None, {"target": "y"}))
    track(write_config("iris", "iris", None, {}))
    Path("data/raw/wine").mkdir()
    Path("data/raw/wine/private.csv").touch()
    track(write_config("wine", "wine", None, {}))
    assert "data/raw/wine" not in Path("dvc.yaml").read_text() + Path(".gitignore").read_text()
    theirs = ["data/raw/sales.csv", "data/raw/sales/2024.csv", "results/2024/a.csv", "reports/sales/notes.md"]
    assert not any(map(is_ignored, [*theirs, "reports/sales/metrics.json"]))
    assert all(map(is_ignored, ["data/raw/iris/a.csv", "results/sales/fit/a", "reports/iris/index.html"]))
    assert "data/raw/sales" not in str(read_mapping(Path("dvc.yaml"))["stages"]["sales"]["outs"])


@pytest.mark.parametrize(("edit", "stages"), [("", {"iris"}), ("timeout: 5\n", {"default", "iris"})])
def test_the_untouched_example_gives_way_to_a_study_of_the_users(edit, stages):
    init_project(Path())
    assert set(tracked_studies()) == {"default"}
    with Path("config/config.yaml").open("a") as example:
        example.write(edit)
    track(write_config("iris", "iris", None, {}))
    assert set(tracked_studies()) == stages


def test_a_stage_follows_its_source_and_keeps_what_the_user_added():
    name = track(write_config("t", "data/${a}.csv", None, {}))
    Path("dvc.yaml").write_text(Path("dvc.yaml").read_text().replace("deps:", "deps:\n    - notes.md"))
    assert "data/\\${a}.csv" in read_mapping(Path("dvc.yaml"))["stages"][name]["deps"]
    track(write_config("t", "data/raw/sales/*.csv", None, {}))
    deps = read_mapping(Path("dvc.yaml"))["stages"][name]["deps"]
    assert set(deps) == {"notes.md", "data/raw/sales", "config/.inputs/t"}


def test_the_environment_is_pinned_and_a_drift_is_named():
    init_project(Path())
    lines = pins.FILE.read_text().splitlines()
    assert {f"{name}=={version(name)}" for name in ("ensembench", "scikit-learn", "snakemake")} < set(lines)
    assert not any(line.startswith("pytest") for line in lines)
    assert pins.drift() is None
    pins.FILE.write_text(pins.FILE.read_text().replace("lightgbm==", "lightgbm==0."))
    assert f"lightgbm {version('lightgbm')} (not 0." in pins.drift()
