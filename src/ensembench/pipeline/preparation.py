"""The tasks that come before the audit: download, prepare and split."""

from dataclasses import dataclass
from pathlib import Path

from ensembench.config.study import Study
from ensembench.data.sources import local_files, needs_download, parts
from ensembench.data.tracked import is_tracked
from ensembench.errors import SettingError
from ensembench.pipeline.fingerprints import Fingerprints
from ensembench.pipeline.layout import Layout
from ensembench.pipeline.orders import Data, SourceOrder, SplitOrder
from ensembench.pipeline.task import ONLY_FILE, WORKER_MEGABYTES, Task

READING_CODE = ("data/**/*.py", "data/bundled/*.csv", "config/wording.py", "workflow/scripts/prepare.py")
READERS = (
    "numpy",
    "pandas",
    "pyarrow",
    "sklearn",
    "charset_normalizer",
    "clevercsv",
    "python_calamine",
    "arff",
)
MEMORY_PER_FILE_BYTE = 12


@dataclass(frozen=True)
class Preparation:
    download: Task | None
    prepare: Task
    split: Task

    @property
    def data(self) -> Data:
        return Data(Path(self.prepare.output), Path(self.split.output))


def plan_preparation(study: Study, name: str, fingerprints: Fingerprints) -> Preparation:
    dataset, layout, place = study.datasets[name], Layout(study.name), f"datasets.{name}"
    settings = dataset.table_settings()
    try:
        for part in parts(settings):
            if part.kind == "local" and not (path := Path(part.address)).exists() and is_tracked(path):
                raise SettingError(part.place(), f"{path} is tracked by DVC but is not here. Run `dvc pull`.")
        files = local_files(settings)
    except SettingError as error:
        raise error.within(place) from None
    contents = [fingerprints.data_file(path) for path in files]
    reading = fingerprints.of(READING_CODE, READERS)
    key = reading.key(settings.model_dump(), study.seed, [sha for sha, _ in contents])
    source = SourceOrder(
        settings, study.seed, layout.raw, {path: sha for path, (sha, _) in zip(files, contents, strict=True)}
    )
    downloaded = layout.series("download", key) if needs_download(settings) else None
    size = sum(path.stat().st_size for path in files) if files else 50e6
    megabytes = WORKER_MEGABYTES + int(MEMORY_PER_FILE_BYTE * size / 1e6)
    prepare = Task(
        "prepare",
        layout.series("prepare", key),
        ONLY_FILE,
        name,
        source,
        watch=(*reading.watch, *(entry for _, watched in contents for entry in watched)),
        needs=(downloaded,) if downloaded else (),
        place=place,
        seconds=1 + size / 2e7,
        threads=2 if files and size > 50e6 else 1,
        megabytes=megabytes,
    )
    download = None
    if downloaded:
        download = Task("download", downloaded, ONLY_FILE, name, source, place=place, serves=prepare)
    splitting = fingerprints.of(
        ["splits/*.py", "pipeline/manifest.py", "workflow/scripts/split.py"], ["numpy"]
    )
    split_settings = study.split_for(dataset)
    split = Task(
        "split",
        layout.series("split", splitting.key(key, split_settings.model_dump())),
        ONLY_FILE,
        name,
        SplitOrder(Path(prepare.output), split_settings, study.seed),
        watch=splitting.watch,
        needs=(prepare.series,),
        place=place,
        seconds=1 + size / 1e8,
        megabytes=megabytes,
    )
    return Preparation(download, prepare, split)
