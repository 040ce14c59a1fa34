"""From a dataset's settings to its table."""

import os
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
from ensembench.data.new_rows import options_for
from ensembench.data.noise import with_noise
from ensembench.data.reading import weka
from ensembench.data.reading.formats import faults_of, named, open_stream
from ensembench.data.reading.stream import ReadOptions
from ensembench.data.reading.whole import read_whole
from ensembench.data.roles import Roles, find_roles
from ensembench.data.schema import Schema, ValueType, fill
from ensembench.data.sources import Part, is_idx, parts
from ensembench.data.table import RANDOM, Table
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
    options = _options(settings, origin)
    has_test = len(origins) > 1 or is_idx(origin.files)
    with _placed(source):
        labels = filter(None, [settings.group, settings.fold])
        verbatim = [*options.names, *labels, *settings.categorical, *(settings.text or ())]
        raw = read_whole(_readable(source, origin), options, verbatim, settings.decimal, threads)
        roles = find_roles(settings, origin, raw)
        if settings.random_column and RANDOM in raw.columns:
            raise SettingError("random_column", f"the table already has a column named {RANDOM!r}.")
        training = learn(raw, roles, settings, origin, has_test)
    schema = Schema(
        tuple(replace(own, levels=()) if own.kind == "text" else own for own in training.columns),
        "float32" if all(map(_fits_float32, training.features)) else "float64",
        settings.random_column,
        raw.separator,
        settings.encoding,
        raw.sheet,
        training.identifiers,
        _value_type(raw.types.get(roles.target)),
    )
    test = _fixed_test(origins, schema, training, roles) if has_test else None
    table = _table(schema, training, roles, test, threads)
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
            names = open_stream(_readable(source, origin), _options(settings, origin)).names
    return [name for name, given in zip(named(names), names, strict=True) if given not in ("", weka.WEIGHT)]


def _readable(part: Part, origin: Origin, is_test: bool = False) -> Path | tuple[Path, Path]:
    if is_idx(origin.files):
        return origin.files[2 * is_test], origin.files[2 * is_test + 1]
    return Path(part.address).expanduser() if part.kind == "local" else origin.files[0]


def _value_type(declared: pa.DataType | None) -> ValueType | None:
    if declared is None:
        return None
    if pa.types.is_boolean(declared):
        return "bool"
    if pa.types.is_floating(declared) or pa.types.is_decimal(declared):
        return "float"
    return "int" if pa.types.is_integer(declared) else "text"


def _options(settings: TableSettings, origin: Origin) -> ReadOptions:
    names = tuple(filter(None, [settings.target or origin.target]))
    return ReadOptions(names, sheet=settings.sheet, encoding=settings.encoding, separator=settings.separator)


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
        folder = os.path.commonpath([path.parent for path in origin.files])
        for path in origin.files:
            with _placed(part), faults_of(path):
                actual = known.get(path) or file_sha256(path)
            if part.sha256 is not None and len(origin.files) == 1 and actual != part.sha256.lower():
                raise SettingError(
                    part.place("sha256"),
                    f"{path} has another checksum. To accept it as it is now, set "
                    f"`{part.place('sha256')}: {actual}`.",
                )
            name = path.relative_to(folder).as_posix()
            checksums[f"{name} (test)" if name in checksums else name] = actual
    return checksums


def _fixed_test(origins: dict[Part, Origin], schema: Schema, training: Training, roles: Roles) -> FixedTest:
    part, origin = list(origins.items())[-1]
    options = options_for(schema)
    is_same_file = len({own.files[0] for own in origins.values()}) == 1
    options = replace(
        options,
        names=(roles.target, *options.names),
        sheet=part.sheet,
        usual_sheet=None if is_same_file else schema.sheet,
    )
    labelled = [column.name for column in schema.columns if column.kind in ("category", "text")]
    verbatim = [roles.target, *filter(None, [roles.group]), *labelled]
    with _placed(part):
        raw = read_whole(_readable(part, origin, is_test=True), options, verbatim, None)
        return read_test(raw, training, roles, schema.separator)


def _fits_float32(values: Array) -> bool:
    with np.errstate(over="ignore"):
        return np.can_cast(values.dtype, np.float32) or np.array_equal(
            values.astype(np.float32), values, True
        )


def _table(schema: Schema, training: Training, roles: Roles, test: FixedTest | None, threads: int) -> Table:
    rows, features = training.rows, schema.features(training.columns if test is None else test.columns)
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
        source_rows=rows.numbers,
        findings=tuple(training.findings),
        label_type=schema.label_type,
        group_name=roles.group,
        time_name=training.time_name,
        published_splits=training.published_splits,
    )
    if test is None:
        recurring = training.recurring
        return (
            replace(table, identifier=recurring.name, identifier_codes=recurring.codes)
            if recurring
            else table
        )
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
        source_rows=np.concatenate([table.source_rows, rows.numbers]),
        fixed_test_rows=len(rows.values),
        repeats_training=test.repeats_training,
        findings=table.findings + tuple(test.findings),
    )
