"""How study files are settled. test_dvc.py merges results."""

from pathlib import Path

import pytest

from ensembench.config.load import read_mapping
from ensembench.errors import UserError
from ensembench.project.merge import merge
from ensembench.project.tools import ask_git, git

STUDY = Path("study.yaml")
BASE = "datasets: {d: {source: iris}}\nmodels:\n  a: {kind: tree}\n"


@pytest.fixture
def conflict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git("init", "--quiet", "--initial-branch", "ours")
    for key in ("user.name", "user.email"):
        git("config", key, "tests")

    def commit(text):
        STUDY.write_text(text)
        git("add", ".")
        git("commit", "--message", "Edit")

    def between(ours, theirs, command="merge"):
        commit(BASE)
        git("checkout", "-b", "theirs")
        commit(BASE + theirs)
        git("checkout", "ours")
        commit(BASE + ours)
        assert ask_git(command, "theirs") is None

    return between


@pytest.mark.parametrize(("command", "style"), [("merge", "merge"), ("merge", "diff3"), ("rebase", "merge")])
def test_what_both_sides_added_is_kept_with_its_comments(conflict, command, style):
    git("config", "merge.conflictStyle", style)
    conflict("  b: {kind: knn}  # Mine\n", "  c: {kind: svm}\n", command)
    assert "Now commit" in merge()
    assert set(read_mapping(STUDY)["models"]) == set("abc")
    assert "# Mine" in STUDY.read_text()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("  b: {kind: knn}\n", "  b: {kind: svm}\n"),
        # Kept line by line, their model would become one of our ensembles.
        ("ensembles:\n  v: {kind: greedy}\n", "  c: {kind: svm}\n"),
    ],
)
def test_a_real_clash_is_left_to_the_user(conflict, ours, theirs):
    conflict(ours, theirs)
    before = STUDY.read_text()
    with pytest.raises(UserError, match=r"Settle the conflicts in study\.yaml"):
        merge()
    assert STUDY.read_text() == before


def test_without_a_merge_there_is_nothing_to_do(conflict):
    with pytest.raises(UserError, match="No git merge"):
        merge()
