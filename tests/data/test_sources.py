import gzip
import hashlib
import io
import struct
import subprocess
import sys
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets

from ensembench.config.table import TableSettings
from ensembench.data import limits, transfer
from ensembench.data.download import fetch
from ensembench.data.prepare import prepare
from ensembench.data.schema import to_values
from ensembench.data.sources import BUILT_INS, IDX_FILES, local_files, needs_download
from ensembench.errors import SettingError

CONTENT = b"a,y\n" + b"".join(b"%d.5,%d\n" % (number, number % 2) for number in range(20))
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(transfer, "PAUSES_SECONDS", (0, 0, 0))


@pytest.fixture
def table_of(raw):
    return lambda source, seed=0, **settings: (
        prepare(TableSettings(source=source, **settings), seed, raw).table
    )


def test_naming_sources_loads_no_numerical_library():
    heavy = {"numpy", "pandas", "sklearn", "requests"}
    code = f"import sys, ensembench.data.sources; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_only_local_parts_are_local_files(save):
    path = save(CONTENT, "it's a $file [1].csv")
    mixed = TableSettings(source="iris", test_source=str(path))
    assert (local_files(mixed), needs_download(mixed)) == ([path], True)
    assert not needs_download(TableSettings(source=str(path)))


@pytest.mark.parametrize(("wrong", "nearest"), [("pengiuns", "penguins"), ("chrun.csv", "churn.csv")])
def test_a_mistyped_source_gets_the_nearest_name(save, monkeypatch, wrong, nearest):
    monkeypatch.chdir(save(CONTENT, "churn.csv").parent)
    with pytest.raises(SettingError, match=f"Did you mean '{nearest}'"):
        local_files(TableSettings(source=wrong))


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits", "diabetes"])
def test_built_in_tables_are_scikit_learns(table_of, name):
    table, bunch = table_of(name), getattr(datasets, f"load_{name}")()
    assert_array_equal(table.values, bunch.data[:, np.ptp(bunch.data, axis=0) > 0])
    if table.classes:
        assert_array_equal(
            np.array(table.classes)[table.target], bunch.target_names[bunch.target].astype(str)
        )
    else:
        assert_array_equal(table.target, bunch.target)


def test_bundled_tables_are_whole_and_boston_warns_of_its_column(table_of):
    assert table_of("penguins").values.shape == (344, 7)
    assert any(own.column == "b" and "race" in own.message for own in table_of("boston").findings)
    assert not any(own.column == "b" for own in table_of("boston", drop="b").findings)


def test_generators_take_scikit_learns_parameters_and_the_seed(table_of):
    expected, _ = datasets.make_moons(50, noise=10, random_state=56)
    assert_array_equal(table_of("moons", seed=56, params={"n_samples": 50, "noise": 10}).values, expected)
    assert_array_equal(table_of("hastie").values, datasets.make_hastie_10_2(2000, random_state=0)[0])
    assert_array_equal(table_of("friedman").target, datasets.make_friedman1(500, noise=1, random_state=0)[1])
    cubic = table_of("cubic", params={"noise": 0})
    assert_allclose(cubic.target, 2 * cubic.values[:, 0] ** 3)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"nois": 1}, "Did you mean 'noise'"),
        ({"noise": "x"}, "'noise'"),
        ({"n_samples": 10**12}, "the limit"),
    ],
)
def test_bad_generator_parameters_are_refused(table_of, params, message):
    with pytest.raises(SettingError, match=message):
        table_of("moons", params=params)


def test_noise_changes_the_stated_share_and_adds_a_column(raw, table_of):
    clean = table_of("iris")
    noisy = prepare(TableSettings(source="iris", label_noise=0.2, random_column=True), 0, raw)
    assert np.sum(noisy.table.target != clean.target) == 30
    assert (noisy.table.features[-1].name, len(np.unique(noisy.table.values[:, -1]))) == ("random", 150)
    assert to_values(noisy.schema, datasets.load_iris(as_frame=True).data)[0].values.shape == (150, 5)


def test_a_download_is_fetched_once_and_shows_progress(server, raw):
    server.replies["/t.csv"] = CONTENT
    settings, progress = TableSettings(source=f"{server.url}/t.csv", target="y"), io.StringIO()
    (path,) = fetch(settings, 0, raw, progress)
    assert prepare(settings, 0, raw).checksums == {path.name: SHA256}
    assert server.requests.total() == 1
    assert "100%" in progress.getvalue()


def test_a_later_change_is_refused_with_the_checksum_that_accepts_it(server, raw):
    server.replies["/t.csv"] = CONTENT + b"9,1\n"
    settings = TableSettings(source=f"{server.url}/t.csv", target="y")
    prepare(settings, 0, raw)
    fetch(settings, 0, raw)[0].unlink()
    server.replies["/t.csv"] = CONTENT
    with pytest.raises(SettingError, match=f"has changed .* set `sha256: {SHA256}`"):
        fetch(settings, 0, raw)
    assert fetch(settings.model_copy(update={"sha256": SHA256}), 0, raw)[0].read_bytes() == CONTENT


def test_a_file_with_the_checksum_is_used_with_no_request(server, raw):
    (raw.parent / "elsewhere").mkdir(parents=True)
    (raw.parent / "elsewhere" / "any name").write_bytes(CONTENT)
    (path,) = fetch(TableSettings(source=f"{server.url}/t.csv", sha256=SHA256.upper()), 0, raw)
    assert (path.read_bytes(), server.requests.total()) == (CONTENT, 0)


def truncated(handler):
    handler.begin(len(CONTENT))
    handler.wfile.write(CONTENT[:20])


def stalled(handler):
    truncated(handler)
    handler.server.done.wait()


def oversized(handler):
    handler.begin(limits.MOST_UNPACKED_BYTES + 1)
    handler.wfile.write(bytes(transfer.CHUNK_BYTES))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(truncated, "cut short"), (stalled, "sent nothing"), (404, "404"), (oversized, "the limit")],
)
def test_a_failed_download_names_the_cause_and_leaves_nothing(server, raw, monkeypatch, reply, cause):
    if reply is stalled:
        monkeypatch.setattr(transfer, "TIMEOUT_SECONDS", 0.1)
    server.replies["/t.csv?token=secret"] = reply
    with pytest.raises(SettingError, match=cause) as caught:
        fetch(TableSettings(source=f"{server.url}/t.csv?token=secret"), 0, raw)
    assert "secret" not in str(caught.value)
    assert not [path for path in raw.parent.parent.rglob("*") if path.is_file()]


def test_a_reply_of_unknown_length_ends_at_the_limit(server, raw, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 10)
    server.replies["/t.csv"] = lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + CONTENT)
    with pytest.raises(SettingError, match="the limit"):
        fetch(TableSettings(source=f"{server.url}/t.csv"), 0, raw)


def test_a_passing_failure_is_retried(server, raw):
    server.replies["/t.csv"] = [503, truncated, CONTENT]
    assert fetch(TableSettings(source=f"{server.url}/t.csv"), 0, raw)[0].read_bytes() == CONTENT


def test_a_download_in_small_chunks_counts_its_bytes(server, raw, monkeypatch):
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", len(CONTENT))
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in CONTENT) + b"0\r\n\r\n"
    head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
    server.replies["/t.csv"] = lambda handler: handler.wfile.write(head + chunks)
    assert fetch(TableSettings(source=f"{server.url}/t.csv"), 0, raw)[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (b"<!DOCTYPE html>\n<html><body>Sign in, please</body></html>", "sign in"),
        (b'\n<!-- gate -->\n<HTML lang="en">', "sign in"),
        (b'{"error": "Sign in first"}', "."),
    ],
)
def test_what_is_no_table_is_never_pinned(server, table_of, page, message):
    server.replies["/t.csv"] = [page, CONTENT]
    with pytest.raises(SettingError, match=message):
        table_of(f"{server.url}/t.csv", target="y")
    assert len(table_of(f"{server.url}/t.csv", target="y").target) == 20


def serve_as(name, files, server, monkeypatch):
    server.replies |= {f"/{file}": content for file, content in files.items()}
    downloads = {f"{server.url}/{file}": f"md5:{hashlib.md5(own).hexdigest()}" for file, own in files.items()}
    monkeypatch.setitem(BUILT_INS, name, replace(BUILT_INS[name], downloads=downloads))


def test_images_keep_their_official_test_set_as_a_download_or_a_folder(server, monkeypatch, raw, table_of):
    images = np.random.default_rng(0).integers(256, size=(50, 3, 3), dtype=np.uint8)
    labels = (np.arange(50) % 4).astype(np.uint8)
    files = {
        f"{name}.gz": gzip.compress(struct.pack(f">2x2B{own.ndim}I", 8, own.ndim, *own.shape) + own.tobytes())
        for name, own in zip(IDX_FILES, (images[:40], labels[:40], images[40:], labels[40:]), strict=True)
    }
    serve_as("mnist", files, server, monkeypatch)
    for source in ("mnist", str(raw / "mnist")):
        table = table_of(source)
        assert (table.fixed_test_rows, table.values.dtype) == (10, np.float32)
        assert_array_equal(np.c_[table.values, table.target], np.c_[images.reshape(50, 9), labels])


def test_california_housing_has_scikit_learns_columns(server, monkeypatch, table_of, tmp_path):
    census = np.random.default_rng(0).uniform(1, 9, (30, 9))
    np.savetxt(tmp_path / "census", census, delimiter=",")
    with tarfile.open(tmp_path / "packed", "w:gz") as packed:
        packed.add(tmp_path / "census", "CaliforniaHousing/cal_housing.data")
    serve_as("california_housing", {"5976036": (tmp_path / "packed").read_bytes()}, server, monkeypatch)
    monkeypatch.setattr(datasets._california_housing, "_fetch_remote", lambda *_, **__: tmp_path / "packed")
    table, expected = table_of("california_housing"), datasets.fetch_california_housing(data_home=tmp_path)
    assert [feature.name for feature in table.features] == expected.feature_names
    assert_allclose(np.c_[table.values, table.target], np.c_[expected.data, expected.target])
