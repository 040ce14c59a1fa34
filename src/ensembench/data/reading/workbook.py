"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook

from ensembench.config.wording import quoted
from ensembench.data import limits
from ensembench.data.cells.arrays import Cells, from_objects, simplified, spelt
from ensembench.data.cells.labels import Finder
from ensembench.data.reading import margins
from ensembench.data.reading.stream import ReadOptions, Stream
from ensembench.errors import SettingError, UserError, suggest


def read(path: Path, options: ReadOptions) -> Stream:
    # From a file object, calamine goes by the content and not by the suffix.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheet, header = _chosen(workbook, options)
        rows = sheet.to_python()[header.body :]
    columns = [_cells(column) for column in zip(*rows, strict=True)]
    batches = margins.records([columns] if rows else [], header.names)
    return Stream(header.names, batches, sheet=sheet.name, is_laid_out=True, findings=header.findings)


def _chosen(workbook: CalamineWorkbook, options: ReadOptions) -> tuple[CalamineSheet, margins.Header]:
    names = workbook.sheet_names
    if options.sheet is not None:
        position = Finder(names).name(options.sheet)
        if position is None:
            raise SettingError(
                "sheet", f"there is no sheet {options.sheet!r}. {suggest(options.sheet, names)}"
            )
        names = [names[position]]
    every = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = [sheet for sheet in every if sheet.height]
    if not sheets:
        raise UserError("it is empty." if options.sheet is None else f"sheet {options.sheet!r} is empty.")
    tables = [(sheet, _header(sheet, options)) for sheet in sheets]
    most_known = max(header.known for _, header in tables)
    if not most_known:
        return max(tables, key=lambda table: table[0].height * table[0].width)
    fitting = [table for table in tables if table[1].known == most_known]
    fitting = [table for table in fitting if table[0].name == options.usual_sheet] or fitting
    if len(fitting) > 1:
        found = quoted([sheet.name for sheet, _ in fitting])
        raise SettingError("sheet", f"several sheets have the columns needed ({found}). Name one in `sheet`.")
    return fitting[0]


def _header(sheet: CalamineSheet, options: ReadOptions) -> margins.Header:
    limits.check_shape(sheet.height, sheet.width)
    head = sheet.to_python(nrows=margins.HEAD_ROWS)
    return margins.find_header([list(map(spelt, row)) for row in head], options)


def _cells(column: tuple[Any, ...]) -> Cells:
    values = [None if value == "" else value for value in column]
    types = set(map(type, values)) - {type(None)}
    # A workbook has only floats, and Arrow would spell a long id among them as 1.2e+10.
    if types == {float} and all(value is None or (value % 1 == 0 and abs(value) < 2**53) for value in values):
        return pa.array(values).cast(pa.int64())
    return simplified(pa.array(values)) if len(types) == 1 else from_objects(values)
