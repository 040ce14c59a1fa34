"""From a dataset's settings to its table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

from ensembench.config.table import TableSettings
from ensembench.data.download import Origin, locate, pinning
from ensembench.data.fixed_test import FixedTest, read_test
from ensembench.data.noise import with_noise
from ensembench.data.reading.files import faults_of, named, open_stream
from ensembench.data.reading.stream import Request
from ensembench.data.reading.whole import read_whole
from ensembench.data.roles import Roles, find_roles
from ensembench.data.schema import RANDOM, Schema, fill
from ensembench.data.sources import IDX_FILES, Part, parts
from ensembench.data.table import Table
from ensembench.data.training import Training, learn
from ensembench.errors import SettingError, UserError
from ensembench.store.arrays import Array
from ensembench.store.files import file_sha256


@dataclass(frozen=True)
class Prepared:
    table: Table
    schema: Schema
    checksums: dict[str, str]
    """Each source file's sha256, by its name."""


def prepare(
    settings: TableSettings, seed: int, folder: Path, threads: int = 1, known_sha256: Mapping[Path, str] = {}
) -> Prepared:
    """Read and audit a dataset. Files that are not local are fetched into `folder` if they are not there."""
    with pinning(settings, folder):
        return _prepare(settings, seed, folder, threads, known_sha256)


def _prepare(
    settings: TableSettings, seed: int, folder: Path, threads: int, known_sha256: Mapping[Path, str]
) -> Prepared:
    origins = {part: locate(part, settings, seed, folder) for part in parts(settings)}
    checksums = _checksums(origins, known_sha256)
    source, origin = next(iter(origins.items()))
    request = _request(settings, origin)
    with _placed(source):
        verbatim = [*request.names, *filter(None, [settings.group]), *settings.categorical]
        raw = read_whole(origin.files[:2], request, verbatim, settings.decimal, threads)
        roles = find_roles(settings, origin, raw)
        if settings.random_column and RANDOM in raw.columns:
            raise SettingError("random_column", f"the table already has a column named {RANDOM!r}.")
        training = learn(raw, roles, settings, origin)
    dtype = "float32" if all(map(_fits_float32, training.features)) else "float64"
    schema = Schema(
        training.columns, dtype, settings.random_column, raw.separator, settings.encoding, raw.sheet
    )
    table = _table(schema, training, _fixed_test(origins, schema, training, roles), threads)
    names = {"", *(column.name for column in schema.columns)}
    notes = tuple(note for note in origin.findings if note.column in names)
    table = replace(table, findings=table.findings + notes)
    return Prepared(with_noise(table, settings, seed), schema, checksums)


def column_names(settings: TableSettings, folder: Path | None = None) -> list[str]:
    """The source's header. What is not local is fetched into `folder`, by default a temporary one."""
    source = parts(settings)[0]
    with TemporaryDirectory() as scratch, _placed(source):
        origin = locate(source, settings, 0, folder or Path(scratch, "raw", "columns"))
        with faults_of(origin.files[0]):
            names = open_stream(origin.files[:2], _request(settings, origin)).names
    return [name for name, given in zip(named(names), names, strict=True) if given]


def _request(settings: TableSettings, origin: Origin) -> Request:
    names = tuple(filter(None, [settings.target or origin.target]))
    return Request(names, sheet=settings.sheet, encoding=settings.encoding, separator=settings.separator)


@contextmanager
def _placed(part: Part) -> Iterator[None]:
    """Blame the setting that names the file for what has no setting of its own."""
    try:
        yield
    except SettingError as error:
        if part.prefix:
            raise SettingError(
                part.place("sheet" if error.place == "sheet" else "source"), error.message
            ) from error
        raise
    except UserError as error:
        raise SettingError(part.place(), str(error)) from error


def _checksums(origins: dict[Part, Origin], known: Mapping[Path, str]) -> dict[str, str]:
    checksums: dict[str, str] = {}
    for part, origin in origins.items():
        for path in origin.files:
            with _placed(part), faults_of(path):
                actual = known.get(path) or file_sha256(path)
            if part.sha256 is not None and len(origin.files) == 1 and actual != part.sha256.lower():
                raise SettingError(
                    part.place("sha256"),
                    f"{path} has another checksum. To accept it as it is now, set "
                    f"`{part.place('sha256')}: {actual}`.",
                )
            checksums[f"{path.name} (test)" if path.name in checksums else path.name] = actual
    return checksums


def _fixed_test(
    origins: dict[Part, Origin], schema: Schema, training: Training, roles: Roles
) -> FixedTest | None:
    part, origin = list(origins.items())[-1]
    is_idx = len(origin.files) == len(IDX_FILES)
    if not part.prefix and not is_idx:
        return None
    request = Request(
        (roles.target, *(column.name for column in schema.columns)),
        sheet=part.sheet,
        usual_sheet=None if len({own.files[0] for own in origins.values()}) == 1 else schema.sheet,
        encoding=schema.encoding,
        usual_separator=schema.separator,
    )
    labelled = [column.name for column in schema.columns if column.kind == "category"]
    verbatim = [roles.target, *filter(None, [roles.group]), *labelled]
    with _placed(part):
        raw = read_whole(origin.files[-2:], request, verbatim, None)
        return read_test(raw, training, roles, schema.separator)


def _fits_float32(values: Array) -> bool:
    with np.errstate(over="ignore"):
        return np.can_cast(values.dtype, np.float32) or np.array_equal(
            values.astype(np.float32), values, True
        )


def _table(schema: Schema, training: Training, test: FixedTest | None, threads: int) -> Table:
    rows, features = training.rows, schema.features()
    count, test_count = len(rows.values), 0 if test is None else len(test.rows.values)
    pa.default_memory_pool().release_unused()
    values = np.zeros((count + test_count, len(features)), schema.dtype)
    width = len(training.features)
    fill(values[:count, :width], training.features, threads)
    table = Table(
        values,
        features,
        rows.values,
        rows.target.column.name,
        rows.target.task,
        rows.target.classes,
        rows.weights,
        training.groups,
        rows.times,
        source_rows=np.flatnonzero(rows.used),
        findings=tuple(training.findings),
    )
    if test is None:
        return table
    fill(values[count:, :width], test.features)
    return _with_test_rows(table, test)


def _with_test_rows(table: Table, test: FixedTest) -> Table:
    rows = test.rows
    groups, times = table.groups, table.times
    if groups is not None:
        groups = np.concatenate([groups, groups.max() + 1 + test.groups])
    if times is not None:
        own = np.full(len(rows.values), np.nan) if rows.times is None else rows.times
        times = np.concatenate([times, np.where(np.isnan(own), np.fmax.reduce([times.max(), *own]) + 1, own)])
    return replace(
        table,
        target=np.concatenate([table.target, rows.values.astype(table.target.dtype)]),
        classes=rows.target.classes,
        weights=None if table.weights is None else np.concatenate([table.weights, rows.weights]),
        groups=groups,
        times=times,
        source_rows=np.concatenate([table.source_rows, np.flatnonzero(rows.used)]),
        fixed_test_rows=len(rows.values),
        repeats_training=test.repeats_training,
        findings=table.findings + tuple(test.findings),
    )
