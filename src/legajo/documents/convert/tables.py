"""Tables of any format written a row to a line, and CSV and TSV files.

A row carries its column names only when the file marks its header or the table itself shows one. A wrong header changes
what every row says, while plain rows lose little, so doubt gives plain rows.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice, pairwise, zip_longest

from legajo import lang
from legajo.core.text import decode, fold, one_line
from legajo.documents.convert.converted import (
    MAX_CELLS,
    MAX_CHARACTERS,
    MAX_FILE_BYTES,
    Builder,
    Converted,
    check_limit,
    clean,
)
from legajo.errors import UnreadableDocument

Row = Sequence[str]

_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?[-(]?\d[\d.,:/'’ -]*(?:[%€$£)]|EUR|USD|GBP)?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d")
# Amounts, dates, codes, mail addresses, links and truth values: what a column holds and its name does not.
_VALUE = re.compile(r"\d|\w@\w|://|^(?:true|false)$", re.IGNORECASE)
# A longer cell is a phrase, and a digit in it says nothing of its column.
_MAX_VALUE_WORDS = 6
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20
# A list of labels and values is seldom this long with values all of one kind.
_LONG_TABLE = 10

_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\n"])"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)
_CODE_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_AMOUNT = re.compile(r"[-+]?[$€£]? ?\d[\d.]*(?:,\d+)? ?[%€]?")
_SAMPLE_LINES = 2000


class Cell(str):
    """A cell's text, with what the file says about it. A plain `str` serves for a cell with neither."""

    __slots__ = ("comment", "look")
    look: str
    """How it stands out, such as bold or a fill. Looks are only compared with each other."""
    comment: str


class Spanned(str):
    """The text of a merged cell, in each column that it covers after its first."""

    __slots__ = ()


def cell(text: str, look: str = "", comment: str = "") -> str:
    if not text or not (look or comment):
        return text
    described = Cell(text)
    described.look, described.comment = look, comment
    return described


def across(text: str, columns: int) -> list[str]:
    """A cell that covers this many columns."""
    return [text, *[Spanned(text)] * (columns - 1)]


def is_figure(text: str) -> bool:
    """A number, amount, date or time. A year alone is not one, since years often name columns."""
    return _FIGURE.fullmatch(text) is not None and _YEAR.fullmatch(text) is None


def table_text(rows: Iterable[Row], header_rows: int | None = 0) -> str:
    """A line for each row. `header_rows` is how many the file marks: with 0 they are looked for, `None` is none."""
    rows = list(rows)
    marked = header_rows and sum(map(any, rows[:header_rows]))
    lines, length = [], 0
    for line in _lines([row for row in rows if any(row)], marked):
        lines.append(line)
        length += len(line)
        check_limit(length, MAX_CHARACTERS, "characters of text")
    return "\n".join(lines)


def row_line(names: Row, cells: Row) -> str:
    """A row as "Name: Ana | City: Vigo". With no names it is "Ana | Vigo", and an empty cell keeps its place."""
    check_limit(sum(map(len, names)) + sum(map(len, cells)), MAX_CHARACTERS, "characters of text")
    if not any(names):
        texts = ["" if isinstance(text, Spanned) else _with_comment(text) for text in cells]
        filled = [text for text in texts if text]
        if len(filled) == 2 and filled[0].endswith(":") and not filled[1].endswith(":"):
            return one_line(" ".join(filled))
        while texts and not texts[-1]:
            texts.pop()
        return one_line(" | ".join(texts))
    parts, previous = [], ""
    for name, text in zip_longest(names[: len(cells)], cells, fillvalue=""):
        if text and not (isinstance(text, Spanned) and name in ("", previous)):
            parts.append(f"{name.rstrip(':')}: {_with_comment(text)}" if name else _with_comment(text))
        previous = name
    return one_line(" | ".join(parts))


def _with_comment(text: str) -> str:
    return f"{text} [Comment: {text.comment}]" if isinstance(text, Cell) and text.comment else text


def _lines(rows: list[Row], marked: int | None) -> Iterator[str]:
    start, end = (0, 0) if marked is None else _header(rows, marked)
    header, body = rows[start:end], rows[end:]
    names = _names(header)
    yield from (row_line([], _own(row)) for row in rows[:start])
    used = {index for row in body for index, text in enumerate(row) if text}
    has_comment = any(_with_comment(text) != text for row in header for text in row)
    if has_comment or any(name and index not in used for index, name in enumerate(names)):
        # The comment, or the name of a column with no values, would be lost.
        yield from (row_line([], row) for row in header)
    for row in body:
        yield row_line([] if _is_caption(row) else names, row)


def _names(header: list[Row]) -> list[str]:
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip_longest(*header, fillvalue="")]


def _own(row: Row) -> list[str]:
    return [text for text in row if text and not isinstance(text, Spanned)]


def _is_caption(row: Row) -> bool:
    """One cell merged across the table."""
    return len(row) > 1 and all(isinstance(text, Spanned) for text in row[1:])


def _header(rows: list[Row], marked: int) -> tuple[int, int]:
    """The index of the header's first row and of the first row below it. Both are 0 if there is none."""
    if 0 < marked < len(rows):
        for start in range(marked):
            if not _is_caption(rows[start]):
                return start, marked
    widest = 1
    for start, row in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        # Only titles and notes stand above a header, and they are narrower.
        width = sum(map(bool, row))
        if width <= widest or len(_own(row)) < 2:
            continue
        widest = width
        end = start + _header_depth(rows[start : start + 3])
        if _names_the_columns(rows[start:end], rows[end : end + _SAMPLE_ROWS]):
            return start, end
    return 0, 0


def _header_depth(rows: list[Row]) -> int:
    """Two when merged names stand over a second row of names, as "Sales" over "Plan" and "Actual"."""
    if len(rows) < 3 or not any(isinstance(text, Spanned) for text in rows[0]) or any(map(is_figure, rows[1])):
        return 1
    shares_a_name = any(above == below or not above or not below for above, below in zip(*rows[:2], strict=False))
    return 2 if shares_a_name else 1


def _names_the_columns(header: list[Row], body: list[Row]) -> bool:
    names = _names(header)
    body = [row for row in body if not _is_caption(row)]
    columns = [_own(column) for column in zip_longest(*body, fillvalue="")]
    # Only the corner, above the rows' own labels, may lack a name.
    named = list(zip_longest(names, columns, fillvalue=""))
    if not body or any(not name and 2 * len(column) > len(body) for name, column in named[1:]):
        return False
    if not _may_be_names(names) or any(not name.endswith(":") and names[0].endswith(":") for name in _own(names)):
        return False
    if _stands_out(header[0], body) or _is_series(_own(names[1:]), body[0]):
        return True
    telling = [index for index, (name, column) in enumerate(named) if name and _differs(str(name), column)]
    if all(_stands_for_a_value(names, index) for index in telling):
        return False
    if len(body) >= _LONG_TABLE:
        return bool(telling)
    # "Tenant | Olmedo" over "Rent | 900" has the shape of "Port | Fee" over "Vigo | 9".
    may_be_labels = len(names) % 2 == 0 and all(index % 2 for index in telling)
    return not may_be_labels and sum(len(columns[index]) for index in telling) > 1


def _stands_for_a_value(row: Row, index: int) -> bool:
    """A word typed in place of a figure: "N/A", or the "pending" of "Ana Muñoz | Vigo | pending"."""
    others = [text for place, text in enumerate(row) if text and place != index]
    is_odd = row[index].islower() and len(others) > 1 and all(text[0].isupper() for text in others)
    return is_odd or fold(row[index]) in lang.words("no_value")


def _may_be_names(row: Row) -> bool:
    figures = [text for text in row if is_figure(text)]
    return not figures or _is_series(figures, [])


def _stands_out(row: Row, body: list[Row]) -> bool:
    """Whether the whole row has a look that those below lack. Labels stand out too, but their values do not."""
    if not all(_look(text) for text in _own(row)):
        return False
    last = _look(_own(row)[-1])
    # Two rows, because of tables that shade every other one.
    return all(_look(own[-1]) != last for below in body[:2] if (own := _own(below)))


def _look(text: str) -> str:
    return text.look if isinstance(text, Cell) else ""


def _is_series(names: Row, below: Row) -> bool:
    """Consecutive years, dates in order, or 1, 2, 3..., above a row that is not more of the same."""
    if len(names) > 1 and all(map(_YEAR.fullmatch, names)) and not any(map(_YEAR.fullmatch, below)):
        return {int(later) - int(earlier) for earlier, later in pairwise(names)} in ({1}, {-1})
    is_date = re.compile(r"\d{4}-\d\d").match
    dates = all(map(is_date, names)) and list(names) == sorted(set(names)) and not any(map(is_date, below))
    counts = list(names) == [str(number) for number in range(1, len(names) + 1)] and not below
    return len(names) > 2 and (dates or counts)


def _differs(name: str, column: Row) -> bool:
    """Whether `name` is plainly not one more value of the column."""
    if not column or name in column or not any(map(str.isalpha, name)):
        return False
    most = 0.9 * len(column)
    values = sum(text.count(" ") < _MAX_VALUE_WORDS and bool(_VALUE.search(text)) for text in column)
    if not _VALUE.search(name) and values >= most:
        return True
    if not name[0].isdigit() and not is_figure(name) and sum(map(is_figure, column)) >= most:
        return True  # A name with a digit in it, such as "Q1".
    # Where values keep recurring, as statuses do, a row of data would hardly bring a new one.
    recurring = sum(count for count in Counter(column).values() if count > 1)
    return len(column) >= _LONG_TABLE and recurring >= 0.95 * len(column)


def find_header(rows: Sequence[Row]) -> int | None:
    """The first nearly full row, for a table that must have a header. `None` if that row holds figures."""
    widths = [sum(map(bool, row)) for row in rows[:_SAMPLE_ROWS]]
    if max(widths, default=0) < 2:
        return 0 if len(rows) > 1 and not is_figure("".join(rows[0])) else None
    wide = sorted(width for width in widths if width > 1)
    usual = wide[len(wide) * 3 // 4]
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        names = _own(row)
        is_labelled_value = bool(names) and names[0].endswith(":") and not all(name.endswith(":") for name in names)
        if len(set(names)) > 1 and len(names) > usual * 0.6 and not is_labelled_value:
            return index if _may_be_names(names) else None
    return None


def read(content: bytes) -> Converted:
    builder = Builder()
    builder.paragraph(table_text(read_rows(content).values()))
    return builder.finish(outline=False)


def read_rows(content: bytes) -> dict[int, list[str]]:
    """The rows by the line at which each begins, whatever the separator: cells trimmed, empty rows left out."""
    text = clean(decode(content))
    if text.lstrip().startswith("```"):  # Pasted from a chat, code fence and all.
        text = _CODE_FENCE.sub("", text, count=1).rstrip().removesuffix("```")
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    if stated := _SEPARATOR_LINE.match(text):
        text = "\n" * stated[0].count("\n") + text[stated.end() :]
    lines = [line + "\n" for line in text.split("\n")]
    separator = stated[1] if stated else max("\t;,|", key=lambda each: _regularity(lines[:_SAMPLE_LINES], each))
    if not stated and separator == "," and _is_column_of_amounts(lines[:_SAMPLE_LINES]):
        separator = ";"
    rows, cells = {}, 0
    for number, row in _records(lines, separator):
        cells += len(row)
        check_limit(cells, MAX_CELLS, "cells")
        if any(row := [text.strip() for text in row]):
            rows[number] = row
    return rows


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """How many rows the separator cuts to one same width, and that width. Zero if it leaves most rows whole."""
    rows = (row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if "".join(row).strip())
    widths = Counter(len(row) for row in dropwhile(lambda row: len(row) < 2, islice(rows, _SAMPLE_ROWS)))
    if widths[1] > widths.total() / 2:
        return 0, 0
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _is_column_of_amounts(lines: list[str]) -> bool:
    """One name over figures such as "1.200,50", whose commas part no cells."""
    name, *below = [line.strip() for line in lines if line.strip()]
    return "," not in name and all(map(_AMOUNT.fullmatch, below))


def _records(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    # The empty line at the end makes a quote left open in the last row run on, like any other.
    reader = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True)
    start = 0
    for row in reader:
        own = lines[start : reader.line_num]
        if separator == "\t" and _quotes_are_text(own):
            # Many programs write tabs and never quote, so a cell may begin with a ditto or an inch mark.
            for number, line in enumerate(own, start + 1):
                yield number, _strictly([line], separator) or line.split(separator)
        elif reader.line_num > start + 1 and _strictly(own, separator) is None:
            raise UnreadableDocument(
                f"A quotation mark in the row at line {start + 1} is never closed. Close or remove it."
            )
        else:
            yield start + 1, row
        start = reader.line_num


def _quotes_are_text(lines: list[str]) -> bool:
    """Whether lines that were read as one row of a TSV are badly quoted, or are each a whole row."""
    if not lines or '"' not in lines[0]:
        return False
    tabs = {line.count("\t") for line in lines if line.strip()}
    # A cell of two lines in the middle column leaves as many tabs on each side, but none inside the quotes.
    row = _strictly(lines, "\t")
    return row is None or (len(lines) > 1 and len(tabs) == 1 and any("\t" in text for text in row))


def _strictly(lines: list[str], separator: str) -> list[str] | None:
    """The cells of one row, or `None` if a quote is left open or closes in the middle of a cell."""
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    unpadded = (padding.sub('"', line) for line in lines)
    try:
        return next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
