"""Only files that we made are replaced or removed."""

import pytest

from ensembench.errors import UserError
from ensembench.pipeline.report import ReportFolder, without_folders
from ensembench.store.layout import Layout

LAYOUT = Layout("s")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ReportFolder(LAYOUT).write({"report.md": b"first", "figures/old.svg": b"old"})


def files():
    return {
        path.relative_to(LAYOUT.report).as_posix(): path.read_bytes() for path in LAYOUT.report.rglob("*.*")
    }


def test_our_stale_figure_goes_and_the_users_stays():
    (LAYOUT.report / "figures/my_chart.svg").write_bytes(b"mine")
    ReportFolder(LAYOUT).write({"report.md": b"second"})
    assert files() == {"report.md": b"second", "figures/my_chart.svg": b"mine"}


def test_a_file_of_the_users_in_the_way_stops_the_writing():
    (LAYOUT.report / "index.html").write_bytes(b"mine")
    before = files()
    with pytest.raises(UserError, match=r"index\.html is not ensembench's"):
        ReportFolder(LAYOUT).write({"report.md": b"second", "index.html": b"ours"})
    assert files() == before


def test_an_edited_page_is_kept_beside_the_new_one():
    (LAYOUT.report / "report.md").write_bytes(b"first, with notes")
    ReportFolder(LAYOUT).write({"report.md": b"second"})
    assert sorted(files().values()) == [b"first, with notes", b"second"]


def test_a_page_names_no_folder_of_the_machine(tmp_path):
    given = {
        "a": {"source": str(tmp_path / "data/a.csv"), "test_source": "/home/someone/b.csv", "target": "/y"}
    }
    assert without_folders(given) == {"a": {"source": "data/a.csv", "test_source": "b.csv", "target": "/y"}}
