import json
import shutil
from hashlib import md5
from pathlib import Path

import pytest

from ensembench.store import trust

MODEL = Path("results/s/finalise/tree/result.npz")


@pytest.fixture
def folder(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    project.write(MODEL, "honest")
    return project


def test_only_the_bytes_that_were_made_here_or_committed_are_trusted(folder):
    assert not trust.is_trusted(MODEL)
    trust.remember(MODEL)
    assert trust.is_trusted(MODEL)
    folder.write(MODEL, "another")
    assert not trust.is_trusted(MODEL)
    folder.call("sh", "-c", "git init -q && git add results && git commit -qm results")
    assert trust.is_trusted(MODEL)
    folder.write(MODEL, "a third")
    assert not trust.is_trusted(MODEL)


@pytest.mark.slow
def test_a_pulled_file_is_trusted_only_as_the_committed_lock_describes_it(folder):
    folder.write("dvc.yaml", "stages: {s: {cmd: 'true', outs: [{results/s: {persist: true}}]}}")
    folder.call("sh", "-c", "git init -q && dvc init -q && dvc repro -q")
    assert not trust.is_trusted(MODEL)
    folder.call("sh", "-c", "git add -A && git commit -qm results")
    assert trust.is_trusted(MODEL)
    shutil.rmtree(trust.MADE_HERE)
    folder.write(MODEL, "swapped")
    assert not trust.is_trusted(MODEL)
    (listing,) = Path(".dvc/cache").rglob("*.dir")
    listing.unlink()
    entry = {"md5": md5(b"swapped").hexdigest(), "relpath": "finalise/tree/result.npz"}
    listing.write_text(json.dumps([entry]))
    assert not trust.is_trusted(MODEL)
