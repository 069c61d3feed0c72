"""Tables of any format: reading delimited text, finding the header, and writing a row with its column names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice, pairwise, zip_longest

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters.converted import clean
from legajo.knowledge.converters.limits import MAX_CELLS, MAX_CHARACTERS, MAX_FILE_BYTES, check_limit
from legajo.text import decode, one_line

_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)
_FIGURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ -]*[%€)]?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20


def read_rows(content: bytes) -> list[list[str]]:
    """The rows of a CSV or TSV file, whatever its separator: cells trimmed, empty rows left out."""
    text = clean(decode(content))
    if text.lstrip().startswith("```"):  # Pasted from a chat, code fence and all.
        text = text.strip().partition("\n")[2].removesuffix("```")
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    if stated := _SEPARATOR_LINE.match(text):
        separator, text = stated[1], text[stated.end() :]
    else:
        separator = max("\t;,|", key=lambda candidate: _regularity(text[:200_000], candidate))
    rows, cells = [], 0
    for row in _parse(text, separator):
        cells += len(row)
        check_limit(cells, MAX_CELLS, "cells")
        rows.append(row)
    if rows and "\n" in rows[-1][-1]:
        _check_quotes(text, separator)
    return rows


def _parse(text: str, separator: str) -> Iterator[list[str]]:
    for row in csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True):
        if any(cells := [cell.strip() for cell in row]):
            yield cells


def _regularity(sample: str, separator: str) -> tuple[int, int]:
    """How many rows the separator cuts to one same width, and that width. Zero if it leaves most rows whole."""
    rows = islice(_parse(sample, separator), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in dropwhile(lambda row: len(row) < 2, rows))
    if widths[1] > widths.total() / 2:
        return 0, 0
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def _check_quotes(text: str, separator: str) -> None:
    """A quote that is never closed swallows every row below it."""
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=separator, skipinitialspace=True)
    line, opened = 1, 0
    for row in reader:
        opened, line = (line if row else 0), reader.line_num + 1
    if opened:
        raise UnreadableDocument(f"A quotation mark in the row at line {opened} is never closed. Close or remove it.")


def is_figure(cell: str) -> bool:
    """A number, amount, date or time. A year alone is not one, since years often name columns."""
    return _FIGURE.fullmatch(cell) is not None and _YEAR.fullmatch(cell) is None


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The index of the row that names the columns, below any title rows. `None` if the table starts with data."""
    widths = [sum(map(bool, row)) for row in rows[:_SAMPLE_ROWS]]
    if max(widths, default=0) < 2:
        return 0 if len(rows) > 1 and not is_figure("".join(rows[0])) else None
    wide = sorted(width for width in widths if width > 1)
    usual = wide[len(wide) * 3 // 4]
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        names = [cell for cell in row if cell]
        # One name may be missing: the corner above the rows' own labels.
        is_cornered = bool(names) and not row[0] and len(names) == usual - 1
        is_labelled_value = bool(names) and names[0].endswith(":") and not all(name.endswith(":") for name in names)
        if is_cornered or (len(set(names)) > 1 and len(names) > usual * 0.6 and not is_labelled_value):
            figures = [name for name in names if is_figure(name)]
            return index if not figures or _is_series(figures) else None
    return None


def _is_series(figures: list[str]) -> bool:
    """Dates in order, or 1, 2, 3..., name columns though they are figures."""
    counts = figures == [str(number) for number in range(1, len(figures) + 1)]
    dates = all(re.match(r"\d{4}-\d\d", figure) for figure in figures) and figures == sorted(set(figures))
    return len(figures) > 2 and (counts or dates)


def _may_be_merged(cell: str) -> bool:
    """Equal figures side by side are seldom one merged cell, and nor are marks such as "X" or "No"."""
    return len(cell) > 3 and not is_figure(cell)


def row_line(names: Sequence[str], cells: Sequence[str]) -> str:
    """A row as "Name: Ana | City: Vigo". Empty cells are left out, and a merged cell is written once."""
    pairs = [pair for pair in zip_longest(names[: len(cells)], cells, fillvalue="") if pair[1]]
    check_limit(sum(len(name) + len(cell) for name, cell in pairs), MAX_CHARACTERS, "characters of text")
    kept = [pair for i, pair in enumerate(pairs) if not i or pair != pairs[i - 1] or not _may_be_merged(pair[1])]
    if not names and len(kept) == 2 and kept[0][1].endswith(":"):
        kept = [(kept[0][1], kept[1][1])]
    return one_line(" | ".join(f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in kept))


def table_text(rows: Iterable[Sequence[str]], header_rows: int | None = 0) -> str:
    """A line for each row. `header_rows` is how many the file marks: with 0 they are looked for, `None` is none."""
    lines, length = [], 0
    for line in _lines([row for row in rows if any(row)], header_rows):
        lines.append(line)
        length += len(line)
        check_limit(length, MAX_CHARACTERS, "characters of text")
    return "\n".join(lines)


def _lines(rows: list[Sequence[str]], header_rows: int | None) -> Iterator[str]:
    is_marked = header_rows is not None and 0 < header_rows < len(rows)
    start = 0 if is_marked else None if header_rows is None else find_header(rows)
    if start is None:
        yield from (row_line([], row) for row in rows)
        return
    end = start + (header_rows if header_rows and is_marked else _header_depth(rows, start))
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip_longest(*rows[start:end], fillvalue="")]
    body = rows[end:]
    yield from (row_line([], row) for row in rows[:start])
    used = {index for row in body for index, cell in enumerate(row) if cell}
    if any(name and index not in used for index, name in enumerate(names)):
        yield row_line([], names)  # The name of a column with no values would be lost.
    for row in body:
        is_caption = len(row) > 2 and len(set(row)) == 1 and _may_be_merged(row[0])
        yield one_line(row[0]) if is_caption else row_line(names, row)


def _header_depth(rows: list[Sequence[str]], start: int) -> int:
    """Two when merged names stand over a second row of names, as "2025" over "Plan" and "Actual"."""
    if start + 2 >= len(rows):
        return 1
    upper, lower = rows[start], rows[start + 1]
    merged_across = any(a and a == b for a, b in pairwise(upper))
    merged_down = any(a == b for a, b in zip(upper, lower, strict=False))
    return 2 if merged_across and merged_down and not any(map(is_figure, lower)) else 1
