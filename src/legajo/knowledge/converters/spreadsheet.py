"""Workbooks: each visible sheet is a heading over its tables."""

import io
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import groupby

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters.archive import COMPOUND_FILE, ENCRYPTED, Archive, refuse_encrypted
from legajo.knowledge.converters.converted import Builder, Converted, stated_title
from legajo.knowledge.converters.limits import MAX_CELLS, check_limit
from legajo.knowledge.converters.spreadsheet_size import check_workbook
from legajo.knowledge.converters.tables import is_figure, table_text

_Rows = list[list[str]]


def read(content: bytes) -> Converted:
    if content.startswith(COMPOUND_FILE):
        refuse_encrypted(content)
    else:
        check_workbook(Archive(content))
    try:
        return _read_workbook(CalamineWorkbook.from_filelike(io.BytesIO(content)))
    except PasswordError as error:
        raise UnreadableDocument(ENCRYPTED) from error
    except BaseException as error:
        # A Rust panic is no `Exception`, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise ValueError(str(error)) from error
        raise


def _read_workbook(workbook: CalamineWorkbook) -> Converted:
    builder, cells = Builder(), 0
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        cells += sheet.height * sheet.width
        check_limit(cells, MAX_CELLS, "cells")
        if rows := _rows(sheet):
            builder.heading(1, about.name)
            for table in _tables(rows):
                builder.paragraph(table_text(table))
    return builder.finish(stated_title(workbook.workbook_properties.title or ""), outline=False)


def _rows(sheet: CalamineSheet) -> _Rows:
    rows = [[_shown(value) for value in row] for row in sheet.to_python()]
    top, left = sheet.start or (0, 0)
    merged = 0
    for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges or []:
        if 0 <= first_row - top < len(rows) and 0 <= (start := first_column - left) < len(rows[0]):
            value, end = rows[first_row - top][start], max(start, min(last_column - left + 1, len(rows[0])))
            for row in rows[first_row - top : last_row - top + 1]:
                row[start:end] = [value] * (end - start)
                merged += end - start
            check_limit(merged, MAX_CELLS, "cells")
    return rows


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00").removesuffix(":00")
    if isinstance(value, time):
        return f"{value:%H:%M:%S}".removesuffix(":00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()


def _tables(rows: _Rows) -> Iterator[_Rows]:
    """Empty rows and columns part tables, except where the same table plainly goes on."""
    table: _Rows = []
    columns: set[int] = set()
    gap = 0
    for is_filled, group in groupby(rows, key=any):
        band = list(group)
        if not is_filled:
            gap = len(band)
            continue
        if table and not _continues(table, columns, band, gap):
            yield from _side_by_side(table)
            table, columns = [], set()
        table += band
        columns |= _filled_columns(band)
    if table:
        yield from _side_by_side(table)


def _filled_columns(rows: _Rows) -> set[int]:
    return {index for index, column in enumerate(zip(*rows, strict=True)) if any(column)}


def _continues(table: _Rows, columns: set[int], band: _Rows, gap: int) -> bool:
    filled = _filled_columns(band)
    if not filled <= columns or len(columns) < 2:
        return False
    first = next((row for row in band if len(set(row) - {""}) > 1), None)
    if first is None:
        return True  # A caption or a subtotal: the rows below it decide.
    if any(map(is_figure, first)):
        return True
    names_figures = any(
        name and is_figure(cell) for row in (table[-1], band[-1]) for name, cell in zip(first, row, strict=True)
    )
    return not names_figures and (len(band) == 1 or (gap == 1 and filled == columns and first is band[0]))


def _side_by_side(rows: _Rows) -> Iterator[_Rows]:
    filled = _filled_columns(rows)
    spans = [list(span) for used, span in groupby(range(len(rows[0])), key=filled.__contains__) if used]
    parts = [[row[span[0] : span[-1] + 1] for row in rows] for span in spans]
    shapes = {tuple(map(any, part)) for part in parts}
    same_names = len({tuple(part[0]) for part in parts}) < len(parts)
    if len(parts) > 1 and min(map(len, spans)) > 1 and (len(shapes) > 1 or same_names):
        for part in parts:
            yield from _tables(part)
    else:
        yield [[row[index] for span in spans for index in span] for row in rows]
