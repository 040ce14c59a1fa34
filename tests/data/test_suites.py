from pathlib import Path

import pytest

from ensembench.config.study import Study
from ensembench.data.sources import local_files
from ensembench.data.suites import expand_suites
from ensembench.errors import SettingError


@pytest.fixture
def expand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def expanded(files, source, **others):
        for name in files.split():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).touch()
        return expand_suites(Study(datasets={"suite": {"source": source, "target": "y"}, **others})).datasets

    return expanded


def sources(datasets):
    return {name: dataset.source for name, dataset in datasets.items()}


@pytest.mark.parametrize("source", ["d[1]", "d[1]/", "d[1]/*", "d[1]/*.*", "d[1]/[ab].*"])
def test_a_folder_or_a_pattern_gives_a_dataset_for_each_table(expand, source):
    notes = " d[1]/README.txt d[1]/.hidden.csv d[1]/~$a.xlsx" + " d[1]/b.csv.gz.dvc" * source.endswith("*")
    datasets = expand("d[1]/b.csv.gz d[1]/a.xlsx" + notes, source)
    assert sources(datasets) == {"a": "d[1]/a.xlsx", "b": "d[1]/b.csv.gz"}
    assert {dataset.target for dataset in datasets.values()} == {"y"}


def test_tables_with_one_stem_stay_apart(expand):
    datasets = expand("d/x/t.csv d/y/t.csv d/y/u.csv", "d/**/*.csv", u={"source": "iris"})
    assert sources(datasets) == {
        "x/t.csv": "d/x/t.csv",
        "y/t.csv": "d/y/t.csv",
        "suite-u": "d/y/u.csv",
        "u": "iris",
    }


def test_one_table_of_a_suite_can_have_its_own_settings(expand):
    datasets = expand("d/a.csv d/b.csv", "d/*.csv", b={"source": "d/b.csv", "target": "z"})
    assert {name: dataset.target for name, dataset in datasets.items()} == {"a": "y", "b": "z"}


@pytest.mark.parametrize("source", ["d/a[1].csv", "d/later[2].csv", "https://127.0.0.1/t.csv?a=*", "iris"])
def test_other_sources_stay_one_dataset(expand, source):
    assert sources(expand("d/a[1].csv d/a1.csv", source)) == {"suite": source}


def test_a_folder_of_parquet_parts_is_one_table(expand):
    (dataset,) = expand("d/part-10.parquet d/part-9.parquet d/_SUCCESS", "d").values()
    assert [path.name for path in local_files(dataset)] == ["part-9.parquet", "part-10.parquet"]


def test_a_pattern_that_matches_nothing_is_refused(expand):
    with pytest.raises(SettingError, match=r"datasets\.suite\.source: .* gives no table"):
        expand("d/a.csv", "d/*.tsv")
