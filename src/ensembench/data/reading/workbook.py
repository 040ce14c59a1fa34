"""Excel and OpenDocument workbooks."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook

from ensembench.config.wording import quoted
from ensembench.data import limits
from ensembench.data.cells.labels import finder
from ensembench.data.cells.text import Cells, from_objects, simplified, spelt
from ensembench.data.reading import layout
from ensembench.data.reading.stream import Request, Stream
from ensembench.errors import SettingError, UserError, suggest


def read(path: Path, request: Request) -> Stream:
    # From a file object, calamine goes by the content and not by the suffix.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheet, header = _chosen(workbook, request)
        rows = sheet.to_python()[header.body :]
    columns = [_cells(column) for column in zip(*rows, strict=True)]
    batches = layout.data_rows([columns] if rows else [], header.names, header.findings)
    return Stream(header.names, batches, sheet=sheet.name, is_laid_out=True, findings=header.findings)


def _chosen(workbook: CalamineWorkbook, request: Request) -> tuple[CalamineSheet, layout.Header]:
    names = workbook.sheet_names
    if request.sheet is not None:
        position = finder(names)(request.sheet)
        if position is None:
            raise SettingError(
                "sheet", f"there is no sheet {request.sheet!r}. {suggest(request.sheet, names)}"
            )
        names = [names[position]]
    every = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = [sheet for sheet in every if sheet.height]
    if not sheets:
        raise UserError("it is empty." if request.sheet is None else f"sheet {request.sheet!r} is empty.")
    tables = [(sheet, _header(sheet, request)) for sheet in sheets]
    most_known = max(header.known for _, header in tables)
    if not most_known:
        return max(tables, key=lambda table: table[0].height * table[0].width)
    fitting = [table for table in tables if table[1].known == most_known]
    fitting = [table for table in fitting if table[0].name == request.usual_sheet] or fitting
    if len(fitting) > 1:
        found = quoted([sheet.name for sheet, _ in fitting])
        raise SettingError("sheet", f"several sheets have the columns needed ({found}). Name one in `sheet`.")
    return fitting[0]


def _header(sheet: CalamineSheet, request: Request) -> layout.Header:
    limits.check_shape(sheet.height, sheet.width)
    head = sheet.to_python(nrows=layout.HEAD_ROWS)
    return layout.find_header([list(map(spelt, row)) for row in head], request.names)


def _cells(column: tuple[Any, ...]) -> Cells:
    values = [None if value == "" else value for value in column]
    if len(set(map(type, values)) - {type(None)}) == 1:
        return simplified(pa.array(values))
    return from_objects(values)
