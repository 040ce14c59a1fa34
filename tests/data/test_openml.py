"""The replies have the form of the examples in OpenML's API documentation."""

import hashlib
import json

import pytest

from ensembench.config.study import Study
from ensembench.config.table import SplitSettings, TableSettings
from ensembench.data import transfer
from ensembench.data.download import locate
from ensembench.data.prepare import prepare
from ensembench.data.sources import parts
from ensembench.data.suites import expand_suites
from ensembench.errors import SettingError
from ensembench.splits.make import make_splits

API = "/api/v1/json"
SEARCH = f"{API}/data/list/data_name/toy/limit/2"
TABLE = (
    "@relation r\n@attribute tag numeric\n@attribute a real\n@attribute d real\n@attribute c {0,1}\n@data\n"
    + "".join(f"{row % 7},{row * 0.3},{row * 7 % 11 / 3},{row % 2}\n" for row in range(40))
).encode()
FOLDS = [(repeat, fold) for repeat in range(2) for fold in range(2)]


def is_tested(row, repeat, fold):
    return row // (2 + 2 * repeat) % 2 == fold


SPLITS = (
    "@relation toy_splits\n\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric\n"
    "@attribute repeat numeric\n@attribute fold numeric\n\n@data\n"
    + "".join(
        f"{'TEST' if is_tested(row, repeat, fold) else 'TRAIN'},{row},{repeat},{fold}\n"
        for row in reversed(range(40))
        for repeat, fold in FOLDS
    )
).encode()


class OpenML:
    def __init__(self, server):
        self.server = server
        server.replies |= {"/file": TABLE, "/splits": SPLITS, f"{API}/data/8": 412, f"{API}/task/8": 412}
        self.dataset()
        self.task(31)
        for search in ("data_version/2", "status/active"):
            self.reply(f"{SEARCH}/{search}", data={"dataset": [{"did": 7, "version": 2}]})

    def reply(self, path, **content):
        self.server.replies[path] = json.dumps(content).encode()

    def dataset(self, **fields):
        described = {
            "id": "7",
            "name": "toy",
            "url": f"{self.server.url}/file",
            "md5_checksum": hashlib.md5(TABLE).hexdigest(),
            "default_target_attribute": "c",
            "ignore_attribute": ["tag"],
            "status": "active",
        }
        self.reply(f"{API}/data/7", data_set_description=described | fields)

    def task(self, number, kind="Supervised Classification", target="c"):
        procedure = {"type": "crossvalidation", "data_splits_url": f"{self.server.url}/splits"}
        inputs = [
            {"name": "source_data", "data_set": {"data_set_id": "7", "target_feature": target}},
            {"name": "estimation_procedure", "estimation_procedure": procedure},
            {"name": "cost_matrix", "cost_matrix": []},
        ]
        self.reply(f"{API}/task/{number}", task={"task_id": str(number), "task_type": kind, "input": inputs})


@pytest.fixture
def openml(server, monkeypatch):
    monkeypatch.setattr(transfer, "PAUSES_SECONDS", (0, 0, 0))
    return OpenML(server)


@pytest.fixture
def table_of(raw):
    return lambda source, **settings: prepare(TableSettings(source=source, **settings), 0, raw).table


def names(table):
    return [feature.name for feature in table.features]


@pytest.mark.parametrize("source", ["openml:7", "openml:toy@2", "openml:toy", "openml:task/31"])
def test_openml_names_its_own_target_and_is_asked_once(openml, table_of, source):
    table = table_of(source)
    assert (table.target_name, table.classes, names(table)) == ("c", ("0", "1"), ["a", "d"])
    openml.server.replies.clear()
    assert names(table_of(source, keep="tag")) == ["tag", "a", "d"]


def test_an_unknown_or_damaged_dataset_is_refused(openml, table_of):
    with pytest.raises(SettingError, match="OpenML did not give openml:8"):
        table_of("openml:8")
    openml.server.replies["/file"] += b"1,1,1,1\n"
    with pytest.raises(SettingError, match="changed or is damaged"):
        table_of("openml:7")


def test_a_server_that_is_down_is_not_blamed_on_the_id(openml, table_of):
    openml.server.replies[f"{API}/data/7"] = 503
    with pytest.raises(SettingError, match=r"503.*Try again later") as caught:
        table_of("openml:7")
    assert "check its id" not in str(caught.value)


@pytest.mark.parametrize("no_results", [412, b'{"error":{"code":"372","message":"No results"}}'])
def test_a_deactivated_version_is_found_and_its_warnings_are_findings(openml, table_of, no_results):
    openml.server.replies[f"{SEARCH}/data_version/1"] = no_results
    openml.reply(f"{SEARCH}/data_version/1/status/deactivated", data={"dataset": [{"did": 7, "version": 1}]})
    openml.dataset(status="deactivated", warning="Labels are swapped")
    serious = " ".join(own.message for own in table_of("openml:toy@1").findings if own.serious)
    assert "deactivated" in serious
    assert "Labels are swapped" in serious


@pytest.mark.parametrize(("declared", "chosen"), [("c,d", "c"), ("c,d", "d"), ("c", "d")])
def test_other_declared_targets_are_no_features(openml, table_of, declared, chosen):
    openml.dataset(default_target_attribute=declared)
    assert names(table_of("openml:7", target=chosen)) == ["a"]


def test_a_task_gives_its_target_and_its_splits(openml, raw):
    openml.task(32, "Supervised Regression", "d")
    settings = TableSettings(source="openml:task/32")
    origin = locate(parts(settings)[0], settings, 0, raw)
    assert (origin.target, origin.task, origin.ignored) == ("d", "regression", ("tag", "c"))
    assert [(own.repeat, own.fold) for own in origin.splits] == FOLDS
    for split in origin.splits:
        assert list(split.test) == [row for row in range(40) if is_tested(row, split.repeat, split.fold)]
        assert sorted([*split.train, *split.test]) == list(range(40))


def test_a_suite_gives_a_dataset_for_each_task_and_is_asked_once(openml, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    openml.task(32)
    openml.task(33, "Clustering")
    openml.reply(f"{API}/study/99", study={"id": "99", "tasks": {"task_id": ["31", "32", "33", "8"]}})
    study = Study(datasets={"cc18": {"source": "openml:suite/99"}})
    for _ in range(2):
        assert {name: own.source for name, own in expand_suites(study).datasets.items()} == {
            "toy": "openml:task/31",
            "toy-32": "openml:task/32",
            "task-33": "openml:task/33",
            "task-8": "openml:task/8",
        }
        openml.server.replies.clear()


def test_a_study_follows_a_tasks_splits_exactly(openml, table_of):
    splits = make_splits(table_of("openml:task/31"), SplitSettings(), 0)
    assert [list(split.test) for split in splits] == [
        [row for row in range(40) if is_tested(row, *fold)] for fold in FOLDS
    ]
