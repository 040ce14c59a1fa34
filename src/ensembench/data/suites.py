"""A source that stands for several datasets: a pattern of files, a folder or an OpenML suite."""

import glob
import os
import re
from collections import Counter
from pathlib import Path

from ensembench.config.study import Study
from ensembench.data.sources import (
    RECORDS,
    TABLE_ENDING,
    Part,
    folder_files,
    is_table_file,
    recall,
    record_of,
)
from ensembench.errors import SettingError, UserError

MOST_DATASETS = 1000
OPENML_SUITE = re.compile(r"openml:\s*(suite|study)[/:]", re.IGNORECASE)


def expand_suites(study: Study) -> Study:
    """The study with a dataset for each table of each suite, which has the suite's settings.

    A dataset that the study names itself, with the same source, takes the place of the suite's.
    """
    suites = {}
    for name, dataset in study.datasets.items():
        try:
            if (sources := suite_sources(dataset.source)) is not None:
                suites[name] = sources
        except UserError as error:
            raise SettingError(f"datasets.{name}.source", str(error)) from None
        for key in ("sha256", "test_source", "test_sha256"):
            if name in suites and getattr(dataset, key):
                raise SettingError(
                    f"datasets.{name}.{key}", "this is for one table, and the source has many."
                )
    single = {name: dataset for name, dataset in study.datasets.items() if name not in suites}
    datasets = {}
    for suite, dataset in study.datasets.items():
        if suite in single:
            datasets[suite] = dataset
        for name, source in suites.get(suite, {}).items():
            if name in single and Path(single[name].source) == Path(source):
                continue
            while name in single or name in datasets:
                name = f"{suite}-{name}"
            datasets[name] = dataset.model_copy(update={"source": source})
    return study.with_suites(datasets, datasets.keys() - single.keys()) if suites else study


def suite_sources(address: str) -> dict[str, str] | None:
    """Each table's source by its dataset's name, or None for a source that is one table."""
    if OPENML_SUITE.match(address):
        if (record := record_of(address, RECORDS)).exists():
            return recall(record, dict[str, str])
        from ensembench.data import openml  # It is slow to load, and needed only once.

        return openml.suite_tasks(address, RECORDS)
    if (folder := suite_folder(address)) is None:
        return None
    path = Path(address).expanduser()
    if path.is_dir():
        files = [file for file in path.iterdir() if is_table_file(file)]
    else:
        # A folder that is there is no pattern, whatever brackets its name has.
        pattern = path.relative_to(folder).as_posix()
        found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
        if pattern.endswith("*"):
            found = list(filter(is_table_file, found))
        files = [file for file in found if file.is_file() and not file.name.startswith("~$")]
    if not files:
        raise UserError(f"{address} gives no table. If DVC holds the files, run `dvc pull`.")
    if len(files) > MOST_DATASETS:
        raise UserError(f"{address} gives {len(files):,} tables, and the limit is {MOST_DATASETS:,}.")
    return _named(sorted(files))


def suite_folder(address: str) -> Path | None:
    """The folder under which all of a local suite's files lie, or None for any other source."""
    path = Path(address).expanduser()
    if Part(address, None, None).kind != "local" or os.path.isfile(path):  # noqa: PTH113
        return None
    if os.path.isdir(path):  # noqa: PTH112
        return None if folder_files(path) else path
    # Brackets alone are more often part of the name of a file that a rule has yet to make.
    folder = next((parent for parent in path.parents if os.path.isdir(parent)), Path())  # noqa: PTH112
    rest = path.relative_to(folder).as_posix()
    is_pattern = re.search(r"[*?]", rest) or ("[" in rest and any(folder.glob(rest)))
    return folder if is_pattern else None


def _named(files: list[Path]) -> dict[str, str]:
    """By their stems or, where two share one, by their paths within the suite."""
    stems = [TABLE_ENDING.sub("", file.name) or file.name for file in files]
    counts, root = Counter(stems), os.path.commonpath([file.parent for file in files])
    return {
        stem if counts[stem] == 1 else file.relative_to(root).as_posix(): file.as_posix()
        for stem, file in zip(stems, files, strict=True)
    }
