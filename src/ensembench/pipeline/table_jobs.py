"""The jobs that fetch, read and divide one dataset."""

from dataclasses import replace
from pathlib import Path

from ensembench.config.study import Study
from ensembench.data.sources import local_files, needs_download, parts
from ensembench.data.tracked import is_tracked
from ensembench.errors import SettingError
from ensembench.pipeline import steps
from ensembench.pipeline.jobs import WORKER_MEGABYTES, Job, folder_of
from ensembench.store.files import digest
from ensembench.store.fingerprints import PACKAGE, Fingerprints
from ensembench.store.layout import ONLY_FILE, Layout

MEMORY_PER_FILE_BYTE = 12


def table_jobs(study: Study, name: str, fingerprints: Fingerprints) -> tuple[Job, Job]:
    """`prepare`, which needs any download, and `split`."""
    layout = Layout(study.name)
    prepare = _prepare(study, name, fingerprints, layout)
    settings = study.split_for(study.datasets[name])
    code = fingerprints.of(steps.split)
    split = replace(
        prepare,
        step=steps.split,
        folder=folder_of(
            layout, steps.split, code.key(prepare.folder.rpartition("/")[2], settings.model_dump())
        ),
        arguments={ONLY_FILE: steps.Division(Path(prepare.path), settings, study.seed)},
        code=code,
        needs=(prepare,),
        sources=(),
        seconds=prepare.seconds / 4,
        threads=1,
    )
    return prepare, split


def _prepare(study: Study, name: str, fingerprints: Fingerprints, layout: Layout) -> Job:
    settings, place = study.datasets[name].table_settings(), f"datasets.{name}"
    local = [part for part in parts(settings) if part.kind == "local"]
    try:
        for part in local:
            if not (path := Path(part.address)).exists() and is_tracked(path):
                raise SettingError(part.place(), f"{path} is tracked by DVC but is not here. Run `dvc pull`.")
        files = local_files(settings)
    except SettingError as error:
        raise error.within(place) from None
    bundled = sorted((PACKAGE / "data/bundled").glob("*.csv")) if needs_download(settings) else []
    code = fingerprints.of(steps.prepare).with_files(map(fingerprints.data_file, files + bundled))
    key = code.key(settings.model_dump(), study.seed)
    checksums = {path: fingerprints.data_file(path)[0] for path in files}
    size = sum(path.stat().st_size for path in files) if files else 10e6
    job = Job(
        steps.prepare,
        folder_of(layout, steps.prepare, key),
        {ONLY_FILE: steps.Source(settings, study.seed, layout.raw, checksums)},
        name,
        code,
        sources=tuple(map(str, files)),
        place=place,
        failure=steps.Unusable if study.is_from_suite(name) else None,
        seconds=0.2 + size / 2e7,
        megabytes=WORKER_MEGABYTES + int(MEMORY_PER_FILE_BYTE * (size if files else 50e6) / 1e6),
        threads=2 if size > 50e6 else 1,
    )
    if needs_download(settings):
        download = replace(
            job, step=steps.download, folder=folder_of(layout, steps.download, digest(key)), threads=1
        )
        job = replace(job, needs=(download,))
    return job
