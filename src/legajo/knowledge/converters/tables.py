"""Tables of any format: reading delimited text, finding the header, and writing a row with its column names."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters.converted import clean
from legajo.knowledge.converters.limits import MAX_CELLS, MAX_CHARACTERS, check_limit
from legajo.text import decode, one_line

_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^\n"])"?[,;\t]*\n', re.IGNORECASE)
_FIGURE = re.compile(r"[-+(]?[$€£]? ?\d[\d.,:/ -]*[%€)]?")
_YEAR = re.compile(r"(?:19|20)\d\d")
_SAMPLE_ROWS = 200
_MAX_TITLE_ROWS = 20


def read_rows(content: bytes) -> list[list[str]]:
    """The rows of a CSV or TSV file, whatever its separator: cells trimmed, empty rows left out."""
    text = clean(decode(content))
    if stated := _SEPARATOR_LINE.match(text):
        separator, text = stated[1], text[stated.end() :]
    else:
        separator = max("\t;,|", key=lambda candidate: _regularity(text[:200_000], candidate))
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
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
    """How many rows the separator cuts to one same width, and that width."""
    rows = islice(_parse(sample[: csv.field_size_limit()], separator), _SAMPLE_ROWS)
    widths = Counter(len(row) for row in rows)
    best = max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
    return best if best[0] else (0, int(separator == "\t"))


def _check_quotes(text: str, separator: str) -> None:
    """A quote that is never closed swallows every row below it."""
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=separator, skipinitialspace=True)
    line = 1
    opened = 0
    for row in reader:
        opened, line = (line if row else 0), reader.line_num + 1
    if opened:
        raise UnreadableDocument(f"A quotation mark in the row at line {opened} is never closed. Close or remove it.")


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The index of the row that names the columns, below any title rows. `None` if the table starts with data."""
    widths = [sum(map(bool, row)) for row in rows[:_SAMPLE_ROWS]]
    usual = sorted(widths)[len(widths) * 3 // 4] if widths else 0
    if usual < 2 and max(widths, default=0) < 2:
        return 0 if len(rows) > 1 else None
    for index, row in enumerate(rows[: min(_MAX_TITLE_ROWS, len(rows) - 1)]):
        # One name may be missing: the corner above the rows' own labels.
        is_cornered = not row[0] and widths[index] == usual - 1
        if is_cornered or (widths[index] >= 2 and widths[index] > usual * 0.6 and not row[0].endswith(":")):
            figures = [cell for cell in row if _FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell)]
            is_series = len(figures) >= 2 and len(figures) == widths[index] - bool(row[0]) and _is_series(figures)
            return index if is_series or not figures else None
    return None


def _is_series(figures: list[str]) -> bool:
    """Dates in order, or 1, 2, 3..., name columns though they are figures."""
    counts = figures == [str(number) for number in range(1, len(figures) + 1)]
    return counts or (all(re.match(r"\d{4}-\d\d", figure) for figure in figures) and figures == sorted(set(figures)))


def row_line(names: Sequence[str], cells: Sequence[str]) -> str:
    """A row as "Name: Ana | City: Vigo". Empty cells are left out, and a merged cell is written once."""
    pairs = [pair for pair in zip_longest(names[: len(cells)], cells, fillvalue="") if pair[1]]
    kept = [pair for index, pair in enumerate(pairs) if not (index and pair[0] and pair == pairs[index - 1])]
    return one_line(" | ".join(f"{name.rstrip(':')}: {cell}" if name else cell for name, cell in kept))


def table_text(rows: Iterable[Sequence[str]], header_rows: int = 0) -> str:
    """A line for each row. `header_rows` is how many the file marks as the header; with none it is looked for."""
    filled = [row for row in rows if any(row)]
    start = 0 if 0 < header_rows < len(filled) else find_header(filled)
    if start is None:
        return "\n".join(row_line([], row) for row in filled)
    end = start + (header_rows if 0 < header_rows < len(filled) else _header_depth(filled, start))
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in zip_longest(*filled[start:end], fillvalue="")]
    lines = [row_line([], row) for row in filled[:start]]
    if any(name and not any(row[i : i + 1] != [""] and len(row) > i for row in filled[end:]) for i, name in enumerate(names)):
        lines.append(row_line([], names))  # The name of a column with no values would be lost.
    length = 0
    for row in islice(filled, end, None):
        lines.append(row_line(names, row))
        length += len(lines[-1])
        check_limit(length, MAX_CHARACTERS, "characters of text")
    return "\n".join(lines)


def _header_depth(rows: list[Sequence[str]], start: int) -> int:
    """Two when merged names stand over a second row of names, as "2025" over "Plan" and "Actual"."""
    if start + 2 >= len(rows):
        return 1
    upper, lower = rows[start], rows[start + 1]
    merged_across = any(a and a == b for a, b in zip(upper, upper[1:], strict=False))
    merged_down = bool(lower) and upper[0] == lower[0]
    return 2 if merged_across and merged_down and not any(map(_FIGURE.fullmatch, lower)) else 1
