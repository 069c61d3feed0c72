"""Workbooks: the values that they store, and their sheets as they are shown.

calamine gives the stored values, for documents and for the importer. It allocates a sheet's whole rectangle and copies
each repeated text, and running out of memory ends the process, so what a workbook would take is measured first. How the
values look (formats, what is hidden, comments) is read here, by kind of file.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import groupby
from typing import NamedTuple

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from legajo.documents.convert import html, tables
from legajo.documents.convert.converted import (
    MAX_CELLS,
    MAX_CHARACTERS,
    MAX_EXPANDED_BYTES,
    Builder,
    Converted,
    check_limit,
    stated_title,
)
from legajo.documents.convert.office_parts import (
    COMPOUND_FILE,
    ENCRYPTED,
    Archive,
    Element,
    attribute,
    formatted_number,
    is_on,
    local_name,
    plain_number,
    refuse_encrypted,
)
from legajo.documents.convert.tables import Spanned, across, cell, is_figure, table_text
from legajo.errors import InvalidInput, LimitExceeded, UnreadableDocument

_FILLED_CELL = re.compile(
    rb"""<(?:\w{1,20}:)?c\s(?:[^<>]{0,200}?\s)?r=["']([A-Za-z]{1,7})(\d{1,10})[^<>]{1,300}(?<!/)>"""
)
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s{0,200}<(?:\w{1,20}:)?v>(\d{1,10})""")
_SHARED_END = re.compile(rb"</(?:\w{1,20}:)?si>|<(?:\w{1,20}:)?si/>")

_REFERENCE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d{1,7})")
_SAMPLE_BYTES = 4096
# Either may follow a byte-order mark. XML that is no web page, such as Excel 2003's, is neither.
_WEB_PAGE = re.compile(rb"[\s\x80-\xff]*<(?:!doctype html|html|head|meta|style|body|div|table)\b", re.IGNORECASE)
_TABBED_TEXT = re.compile(rb"(?![\s\x80-\xff]*<|MIME-)(?=[^\t]*\t)[^\x01-\x08\x0e-\x1f]*")
# The formats that a file names by number alone. Their currency sign is that of the reader's computer.
_BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?"}


@dataclass(frozen=True)
class StoredSheet:
    """Rows and columns are counted from 0."""

    name: str
    values: Sequence[Sequence[object]]
    top: int
    left: int
    merged: list[tuple[tuple[int, int], tuple[int, int]]]
    """The first and last cell of each range."""


def _with_merged_cells(
    workbook: CalamineWorkbook, name: str
) -> tuple[CalamineSheet, list[tuple[tuple[int, int], tuple[int, int]]]]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []
    return sheet, sheet.merged_cell_ranges


def stored_sheets(content: bytes) -> Iterator[StoredSheet]:
    """The sheets that are not hidden, one at a time. Raises `UnreadableDocument` or `LimitExceeded`."""
    try:
        if content.startswith(COMPOUND_FILE):
            refuse_encrypted(content)
        else:
            _check_size(Archive(content))
        workbook, cells = CalamineWorkbook.from_filelike(io.BytesIO(content)), 0
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                sheet, merged = _with_merged_cells(workbook, about.name)
                cells += sheet.height * sheet.width
                check_limit(cells, MAX_CELLS, "cells")
                top, left = sheet.start or (0, 0)
                yield StoredSheet(about.name, sheet.to_python(), top, left, merged)
    except InvalidInput:
        raise
    except PasswordError as error:
        raise UnreadableDocument(ENCRYPTED) from error
    except BaseException as error:
        # The parsers fail with errors of any class. A Rust panic is no `Exception`, and cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise UnreadableDocument(
            f"The workbook is damaged ({type(error).__name__}). Open it and save it again."
        ) from error


def _check_size(archive: Archive) -> None:
    if "content.xml" in archive.names:
        _check_open_document(archive.xml("content.xml"))
        return
    parts = [name for name in archive.names if name.lower().endswith(".xml")]
    shared = [name for name in parts if name.lower().endswith("sharedstrings.xml")]
    lengths = [len(item) for name in shared for item in _SHARED_END.split(archive.read(name, MAX_EXPANDED_BYTES))]
    copied = 0
    for name in set(parts) - set(shared):
        sheet = archive.read(name, MAX_EXPANDED_BYTES)
        columns, height = set(), 0
        for filled in _FILLED_CELL.finditer(sheet):
            columns.add(filled[1])
            height = max(height, int(filled[2]))
        _check_rectangle(height, max(map(column_number, columns), default=0))
        copied += sum(lengths[index] for m in _SHARED_TEXT.finditer(sheet) if (index := int(m[1])) < len(lengths))
        check_limit(copied, MAX_EXPANDED_BYTES, "bytes once expanded")


def _check_open_document(content: Element) -> None:
    length = cells = 0
    for table in content.iter("{*}table"):
        top = height = width = 0
        for row in table.iter("{*}table-row"):
            times, left = int(attribute(row, "number-rows-repeated") or 1), 0
            top += times
            for element in row:
                across = int(attribute(element, "number-columns-repeated") or 1)
                left += across
                if len(element) or attribute(element, "value-type"):
                    height, width = top, max(width, left)
                    spaces = sum(int(attribute(space, "c") or 1) for space in element.iter("{*}s"))
                    length += times * across * (spaces + sum(map(len, element.itertext())))
        _check_rectangle(height, width)
        cells += height * width  # Every sheet of this format is loaded at once.
    check_limit(cells, MAX_CELLS, "cells")
    check_limit(length, MAX_CHARACTERS, "characters of text")


def _check_rectangle(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise LimitExceeded(
            f"A sheet spans more than {MAX_CELLS:,} cells: {height:,} rows by {width:,} columns. "
            "Split it, or delete stray cells far from the data."
        )


def column_number(letters: bytes) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + letter - ord("A") + 1
    return number


_Rows = list[list[str]]
_Place = tuple[int, int]

_BUILT_IN |= {13: "# ??/??", 48: "##0.0E+0"}
_BUILT_IN |= dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)")
_BUILT_IN |= dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)")


def read(content: bytes) -> Converted:
    # Banks and business programs export a web page or text with tabs, and name it .xls for Excel to open.
    if not content.startswith((COMPOUND_FILE, b"PK")):
        start = content[:_SAMPLE_BYTES].replace(b"\0", b"")
        if _WEB_PAGE.match(start):
            return html.read_html(content)
        if _TABBED_TEXT.fullmatch(start):
            return tables.read(content)
    if content.startswith(COMPOUND_FILE):
        title, sheets = "", _old_sheets(content)
    else:
        archive = Archive(content)
        appearance = _OpenDocument(archive) if "content.xml" in archive.names else _Excel(archive)
        title, sheets = appearance.title, map(appearance.apply, map(_Sheet, stored_sheets(content)))
    builder = Builder()
    hidden = []
    for name, rows, remarks, hidden_rows in sheets:
        if hidden_rows:
            hidden.append(f"{hidden_rows} in {name}")
        if remarks or any(map(any, rows)):
            builder.heading(1, name)
        for table in _tables(rows):
            builder.paragraph(table_text(table))
        builder.paragraph("\n".join(remarks))
    return builder.finish(title, {"hidden_rows": ", ".join(hidden)}, outline=False)


class _Shown(NamedTuple):
    name: str
    rows: _Rows
    remarks: list[str]
    """Comments on empty cells."""
    hidden_rows: int = 0
    """How many rows with values were left out. A filter that was left on hides rows that a total still counts."""


class _Style(NamedTuple):
    look: str = ""
    is_struck: bool = False
    number_format: str = ""


class _Sheet:
    """A sheet's texts, while what the file says of their appearance is gathered."""

    def __init__(self, stored: StoredSheet) -> None:
        self.stored = stored
        self.texts = [[_text(value) for value in row] for row in stored.values]
        self.rows = range(stored.top, stored.top + len(self.texts))
        self.columns = range(stored.left, stored.left + (len(self.texts[0]) if self.texts else 0))
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self.comments: dict[_Place, str] = {}
        self.merged = list(stored.merged)

    def show(self, row: int, column: int, style: _Style, text: str | None = None) -> None:
        """Give a cell its style and comment and, if the file has one, the text to show for its value."""
        if row not in self.rows or column not in self.columns:
            return
        y, x = row - self.rows.start, column - self.columns.start
        value = self.stored.values[y][x]
        if text is None:
            text = formatted_number(value, style.number_format) if isinstance(value, float) else self.texts[y][x]
        text = "" if style.is_struck else text
        self.texts[y][x] = cell(text, style.look, self.comments.pop((row, column), "") if text else "")

    def finish(self) -> _Shown:
        top, left, covered = self.rows.start, self.columns.start, 0
        for (first_row, first_column), (last_row, last_column) in self.merged:
            if first_row not in self.rows or first_column not in self.columns:
                continue
            text = self.texts[first_row - top][first_column - left]
            columns = range(first_column, min(last_column + 1, self.columns.stop))
            visible = [column - left for column in columns if column not in self.hidden_columns]
            rows = self.texts[first_row - top : last_row - top + 1]
            covered += len(rows) * len(columns)
            check_limit(covered, MAX_CELLS, "cells")
            texts = list(zip(visible, across(text, len(visible)), strict=False))
            for row in rows:
                for x, each in texts:
                    row[x] = each
        kept = [column - left for column in self.columns if column not in self.hidden_columns]
        rows = [[self.texts[row - top][x] for x in kept] for row in self.rows if row not in self.hidden_rows]
        remarks = [
            f"[Comment: {comment}]"
            for (row, column), comment in self.comments.items()
            if row not in self.hidden_rows and column not in self.hidden_columns
        ]
        hidden_rows = sum(any(self.texts[row - top]) for row in self.hidden_rows if row in self.rows)
        return _Shown(self.stored.name, rows, remarks, hidden_rows)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return plain_number(value)
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00").removesuffix(":00")
    if isinstance(value, time):
        return f"{value:%H:%M:%S}".removesuffix(":00")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()


class _Excel:
    """The appearance of an .xlsx file."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self.title = archive.title()
        main = archive.linked("")["officeDocument"]
        links, parts = archive.links(main), archive.linked(main)
        self._sheets = {
            sheet.get("name"): links[attribute(sheet, "id")][1]
            for sheet in archive.xml(main).iter("{*}sheet")
            if attribute(sheet, "id") in links
        }
        self._styles = _excel_styles(archive.xml(parts["styles"])) if "styles" in parts else {}
        # The texts of which a part is struck out, by their number, without that part.
        self._amended: dict[str | None, str] = {}
        for number, text in enumerate(archive.stream(parts["sharedStrings"], "si") if "sharedStrings" in parts else []):
            runs = text.findall("{*}r")
            kept = [run for run in runs if not is_on(run.find("{*}rPr/{*}strike"))]
            if len(kept) < len(runs):
                self._amended[str(number)] = "".join(run.findtext("{*}t") or "" for run in kept).strip()

    def apply(self, sheet: _Sheet) -> _Shown:
        part = self._sheets[sheet.stored.name]
        headers = self._read_attached(sheet, part)
        row = -1
        for element in self._archive.stream(part, "col", "row"):
            is_hidden = element.get("hidden") in ("1", "true")
            if local_name(element) == "row":
                row = int(element.get("r") or row + 2) - 1
                self._read_row(sheet, row, element, row in headers)
                if is_hidden:
                    sheet.hidden_rows.add(row)
            elif is_hidden:
                last = min(int(element.get("max", 0)), sheet.columns.stop)
                sheet.hidden_columns.update(range(max(int(element.get("min", 1)) - 1, 0), last))
        return sheet.finish()

    def _read_attached(self, sheet: _Sheet, part: str) -> set[int]:
        """Give the sheet its comments, and return the rows that head its defined tables."""
        headers = set()
        threads: dict[_Place, str] = {}
        for kind, name in self._archive.links(part).values():
            if kind == "table" and (table := self._archive.xml(name)).get("headerRowCount") != "0":
                headers.add(_place(table.get("ref", ""))[0])
            elif kind == "comments":
                for comment in self._archive.xml(name).iter("{*}comment"):
                    sheet.comments[_place(comment.get("ref", ""))] = "".join(t.text or "" for t in comment.iter("{*}t"))
            elif kind == "threadedComment":
                for reply in self._archive.xml(name).iter("{*}threadedComment"):
                    place = _place(reply.get("ref", ""))
                    threads[place] = f"{threads.get(place, '')} {reply.findtext('{*}text') or ''}".strip()
        # A thread also has a copy for old versions of Excel, inside a notice about them.
        sheet.comments |= threads
        return headers

    def _read_row(self, sheet: _Sheet, row: int, element: Element, is_header: bool) -> None:
        column = -1
        for each in element.iterchildren("{*}c"):
            column = _place(reference)[1] if (reference := each.get("r")) else column + 1
            style, text = self._styles.get(each.get("s", "0"), _Style()), None
            if each.get("t") == "e":
                text = each.findtext("{*}v")
            elif self._amended and each.get("t") == "s":
                text = self._amended.get(each.findtext("{*}v"))
            sheet.show(row, column, style._replace(look="header") if is_header else style, text)


def _excel_styles(root: Element) -> dict[str, _Style]:
    formats = _BUILT_IN | {
        int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in root.findall("{*}numFmts/{*}numFmt")
    }
    fonts = {str(number): font for number, font in enumerate(root.findall("{*}fonts/{*}font"))}
    styles = {}
    for number, style in enumerate(root.findall("{*}cellXfs/{*}xf")):
        font, fill = fonts.get(style.get("fontId", "0")), style.get("fillId", "0")
        styles[str(number)] = _Style(
            ("bold" if font is not None and is_on(font.find("{*}b")) else "") + ("" if fill == "0" else fill),
            font is not None and is_on(font.find("{*}strike")),
            formats.get(int(style.get("numFmtId", 0)), ""),
        )
    return styles


def _place(reference: str) -> _Place:
    """The row and column of "B3", or of the first cell of "B3:D9"."""
    match = _REFERENCE.match(reference)
    return (int(match[2]) - 1, column_number(match[1].encode()) - 1) if match else (-1, -1)


class _OpenDocument:
    """The appearance of an .ods file, which stores the text that it shows beside each value."""

    def __init__(self, archive: Archive) -> None:
        content = archive.xml("content.xml")
        stated = archive.xml("meta.xml").findtext(".//{*}title") if "meta.xml" in archive.names else ""
        self.title = stated_title(stated or "")
        self._tables = {attribute(table, "name"): table for table in content.iter("{*}table")}
        self._styles = {}
        for style in content.iter("{*}style"):
            text = style.find("{*}text-properties")
            fill = attribute(style.find("{*}table-cell-properties"), "background-color").replace("transparent", "")
            self._styles[attribute(style, "name")] = _Style(
                attribute(text, "font-weight").replace("normal", "") + fill,
                attribute(text, "text-line-through-style") not in ("", "none"),
            )

    def apply(self, sheet: _Sheet) -> _Shown:
        table = self._tables[sheet.stored.name]
        for column, element in _repeated(table.iter("{*}table-column"), "columns", sheet.columns.stop):
            if attribute(element, "visibility") in ("collapse", "filter"):
                sheet.hidden_columns.add(column)
        for row, element in _repeated(table.iter("{*}table-row"), "rows", sheet.rows.stop):
            if attribute(element, "visibility") in ("collapse", "filter"):
                sheet.hidden_rows.add(row)
            for column, each in _repeated(iter(element), "columns", sheet.columns.stop):
                self._read_cell(sheet, row, column, each)
        return sheet.finish()

    def _read_cell(self, sheet: _Sheet, row: int, column: int, element: Element) -> None:
        if comment := " ".join(map(_all_text, element.findall("{*}annotation/{*}p"))):
            sheet.comments[row, column] = comment
        down, over = (int(attribute(element, f"number-{way}-spanned") or 1) for way in ("rows", "columns"))
        if down * over > 1:
            sheet.merged.append(((row, column), (row + down - 1, column + over - 1)))
        is_number = attribute(element, "value-type") in ("float", "percentage", "currency")
        text = " ".join(map(_all_text, element.findall("{*}p"))) if is_number else ""
        sheet.show(row, column, self._styles.get(attribute(element, "style-name"), _Style()), text or None)


def _repeated(elements: Iterator[Element], way: str, stop: int) -> Iterator[tuple[int, Element]]:
    """Each row or column before `stop` with its element, of which one may stand for many."""
    start = 0
    for element in elements:
        end = start + max(int(attribute(element, f"number-{way}-repeated") or 1), 1)
        for index in range(start, min(end, stop)):
            yield index, element
        start = end


def _all_text(element: Element) -> str:
    return "".join(map(str, element.itertext()))


def _old_sheets(content: bytes) -> Iterator[_Shown]:
    """An .xls file. anydoc applies its formats and leaves out what is hidden, but takes 2 kB for each cell."""
    import anydoc

    # This also checks the limits. anydoc names the sheets only when there are several.
    names = [sheet.name for sheet in stored_sheets(content) if sheet.values]
    name = "".join(names[:1])
    for block in anydoc.to_document(content).blocks:
        if block.table is None:
            name = "".join(piece.text or "" for piece in block.content or [])
            continue
        rows: _Rows = []
        for slots in block.table.grid:
            rows.append(row := [])
            for slot in slots:
                if slot.cell is not None:
                    pieces = (piece.text or " " for inner in slot.cell.blocks for piece in inner.content or [])
                    row.append("".join(pieces).strip())
                else:
                    text = rows[slot.origin_row or 0][slot.origin_col or 0]
                    row.append(text if slot.origin_col == len(row) else Spanned(text))
        yield _Shown(name, rows, [])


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
