"""Tables in a PDF, which has none: they are told by cells that line up under a row of names."""

import re
from bisect import bisect_left
from itertools import pairwise

from legajo.knowledge.converters.pdf_layout import Line, Span
from legajo.knowledge.outline import opens_division

LIST_MARKER = re.compile(
    r"(?:[•◦▪●○■*–—-]|\(?(?:\d{1,2}(?:\.\d{1,2}){0,4}\.?[ºª]?|[a-zñ]|[ivxIVX]{1,5})[.)ºª]|\d+\.\d+)(?=\s|$)"
)


def table_at(lines: list[Line], start: int) -> tuple[list[list[str]], int]:
    """The rows of the table whose first is `lines[start]`, and the index after its last line. No rows if none."""
    header = lines[start].spans
    first = header[0].text
    if len(header) < 2 or LIST_MARKER.fullmatch(first) or first.isdigit() or opens_division(first):
        return [], start
    rows = [[span.text for span in header]]
    end, whole_rows, lowest = start, 1, lines[start].bottom
    for index in range(start + 1, len(lines)):
        line = lines[index]
        columns = [_column(header, span) for span in line.spans]
        drop = lowest - line.bottom
        if -1 in columns or drop > 3.5 * line.height or line.bottom > lines[start].bottom + line.height:
            break
        is_wrapped = drop < 1.3 * line.height and line.text[0].islower() and len(columns) < len(header)
        if drop > line.height / 2 and not is_wrapped and (columns[0] == 0 or len(columns) > 1):
            if not any(rows[-1][1:]) and drop > 1.3 * line.height:
                break
            if any(rows[-1][1:]):
                rows.append([""] * len(header))
        for column, span in zip(columns, line.spans, strict=True):
            rows[-1][column] = f"{rows[-1][column]} {span.text}".strip()
        lowest = min(lowest, line.bottom)
        if any(rows[-1][1:]):
            end, whole_rows = index + 1, len(rows)
    return (rows[:whole_rows], end) if whole_rows > (2 if len(header) == 2 else 1) else ([], start)


def _column(header: list[Span], cell: Span) -> int:
    """The column under whose name the cell stands, or -1 if it runs across several."""
    under = [index for index, name in enumerate(header) if cell.left < name.right and name.left < cell.right]
    if under:
        return under[0] if len(under) == 1 else -1
    borders = [(before.right + after.left) / 2 for before, after in pairwise(header)]
    return bisect_left(borders, (cell.left + cell.right) / 2)
