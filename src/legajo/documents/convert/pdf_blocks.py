"""A PDF's lines joined into tables and paragraphs, under the headings that its bookmarks name."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from statistics import median
from typing import NamedTuple

from legajo.core.text import fold
from legajo.documents.convert.converted import Builder, Converted, stated_title
from legajo.documents.convert.pdf_layout import (
    BULLET,
    Box,
    Line,
    Page,
    Span,
    in_reading_order,
    lines_of,
    without_running_lines,
)
from legajo.documents.outline import leads_on, opens_division

LIST_MARKER = re.compile(
    rf"(?:{BULLET.pattern}|[*–—-]|\[\d{{1,3}}\]"
    r"|\(?(?:\d{1,2}(?:\.\d{1,2}){0,4}\.?[ºª]?|[a-zñA-Z]|[ivxIVX]{1,5})[.)ºª]|\d+\.\d+)(?=\s|$)"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
# Lines that come within this many points of each other are taken to meet.
_TOUCH = 3
_MAX_RULES = 1000

Row = list[Span]
"""The cells that hold something. Each is as wide as its column, or as the columns that it spans."""

_WORDS = re.compile(r"\w+(?:-\w+)*")
_SENTENCE_ENDS = (".", ":", ";", "?", "!", "»", "”", "。")
_UNSPACED = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")


class _Rule(NamedTuple):
    at: float
    start: float
    end: float


def lines_and_ruled_rows(words: list[Span], rules: list[Box]) -> list[Line]:
    """The page's lines, with the words of each ruled table made into its rows, in whatever order they were drawn."""
    across = _merged(_Rule((r.bottom + r.top) / 2, r.left, r.right) for r in rules if r.width > r.height)
    down = _merged(_Rule((r.left + r.right) / 2, r.bottom, r.top) for r in rules if r.width <= r.height)
    if len(down) < 3 or len(across) + len(down) > _MAX_RULES:
        return lines_of(words)
    cells: dict[Box, list[Span]] = defaultdict(list)
    for word in words:
        if box := _cell_around(word, across, down):
            cells[box].append(word)
    tables: dict[int, list[Line]] = {}
    grid_of: dict[int, int] = {}
    for number, boxes in enumerate(_grids(cells, down), 1):
        if rows := _ruled_rows({box: cells[box] for box in boxes}):
            tables[number] = [Line(row, number) for row in rows]
            grid_of |= {id(word): number for box in boxes for word in cells[box]}
    lines = []
    for number, run in groupby(words, lambda word: grid_of.get(id(word), 0)):
        lines += tables.pop(number, []) if number else lines_of(run)
    return lines


def _merged(pieces: Iterable[_Rule]) -> list[_Rule]:
    """Whole lines, in order, from the piece that each cell draws of them."""
    levels: list[list[_Rule]] = []
    for piece in sorted(pieces):
        if not levels or piece.at - levels[-1][0].at > _TOUCH:
            levels.append([])
        levels[-1].append(piece)
    rules: list[_Rule] = []
    for level in levels:
        at = level[0].at
        for _, start, end in sorted(level, key=lambda piece: piece.start):
            if rules and rules[-1].at == at and start <= rules[-1].end + _TOUCH:
                rules[-1] = _Rule(at, rules[-1].start, max(end, rules[-1].end))
            else:
                rules.append(_Rule(at, start, end))
    return rules


def _cell_around(word: Span, across: list[_Rule], down: list[_Rule]) -> Box | None:
    x, y = (word.left + word.right) / 2, word.middle
    sides = [rule for rule in down if rule.start < y < rule.end]
    index = bisect_left(sides, (x,))
    if not 0 < index < len(sides):
        return None
    left, right = sides[index - 1 : index + 1]
    # An underline does not reach both sides. A row that a page cuts short may have no line there at all.
    levels = [rule.at for rule in across if rule.start <= left.at + _TOUCH and rule.end >= right.at - _TOUCH]
    index = bisect_left(levels, y)
    bottom, top = max(left.start, right.start), min(left.end, right.end)
    if index and levels[index - 1] > bottom - 2 * _TOUCH:
        bottom = levels[index - 1]
    if index < len(levels) and levels[index] < top + 2 * _TOUCH:
        top = levels[index]
    return Box(left.at, bottom, right.at, top)


def _grids(cells: Iterable[Box], down: list[_Rule]) -> list[list[Box]]:
    """The cells of each table: those that one unbroken run of upright lines passes."""
    grids: list[list[Box]] = []
    floor = 0.0
    for box in sorted(cells, key=lambda box: (-box.top, box.left)):
        if not grids or box.top < floor + _TOUCH:
            grids.append([])
            floor = box.bottom
        grids[-1].append(box)
        floor = min([floor, *(r.start for r in down if r.at == box.right and r.start < box.top and box.bottom < r.end)])
    return grids


def _ruled_rows(cells: dict[Box, list[Span]]) -> list[Row]:
    """No rows if the lines are only a frame, or leave columns unruled. A cell counts in each row that it spans."""
    lines = {box: sorted(lines_of(words), key=lambda line: -line.bottom) for box, words in cells.items()}
    every = [line for held in lines.values() for line in held]
    unruled = sum(any(b.left - a.right > 2 * a.height for a, b in pairwise(line.spans)) for line in every)
    if len({box.left for box in cells}) < 2 or unruled > 0.3 * len(every):
        return []
    rows = []
    for top in sorted({box.top for box in cells}, reverse=True):
        boxes = sorted(box for box in cells if box.bottom + _TOUCH < top <= box.top)
        # An invoice rules its columns and not its items: there, each figure in a column of figures starts a row.
        stacks = [lines[box] for box in boxes if all(line.spans[-1].is_figure for line in lines[box])]
        starts = max(stacks, key=len, default=[])[1:] if sum(len(lines[box]) > 1 for box in boxes) > 1 else []
        for upper, lower in pairwise([float("inf"), *(line.spans[0].middle for line in starts), float("-inf")]):
            parts = {box: [line for line in lines[box] if lower <= line.bottom < upper] for box in boxes}
            rows.append([_cell(part, box.left, box.right) for box, part in parts.items() if part])
    return [row for row in rows if row]


def _cell(lines: list[Line], left: float, right: float) -> Span:
    text = lines[0].text
    for line in lines[1:]:
        is_split_word = text.endswith("-") and text[-2:-1].isalnum()
        text += ("" if is_split_word else "; " if text[-1].isdigit() and line.spans[0].is_figure else " ") + line.text
    is_bold = all(span.is_bold for line in lines for span in line.spans)
    return Span(text, left, right, lines[0].bottom, lines[0].height, is_bold)


def table_at(lines: list[Line], start: int) -> tuple[list[Row], int]:
    """The rows of the table whose first is `lines[start]`, and the index after its last line. No rows if none."""
    first = lines[start]
    if first.grid:
        end = next((index for index in range(start, len(lines)) if lines[index].grid != first.grid), len(lines))
        return [line.spans for line in lines[start:end]], end
    if len(first.spans) < 2 or _is_list_item(first):
        return [], start
    columns = [(span.left, span.right) for span in first.spans]
    rows = [list(first.spans)]
    end, lowest = start + 1, first.bottom
    for index in range(start + 1, len(lines)):
        line = lines[index]
        drop = lowest - line.bottom
        if line.grid or drop > 3.5 * line.height or line.bottom > first.bottom + line.height:
            break
        if (widened := _widened(columns, line.spans)) is None:
            break
        if drop > line.height / 2 and _starts_row(line, rows[-1], widened, drop):
            if len(rows[-1]) == 1 and len(line.spans) == 1 and rows[-1][0].left < columns[0][1]:
                break
            rows.append([])
        rows[-1] += line.spans
        columns, lowest = widened, min(lowest, line.bottom)
        if any(span.left > columns[0][1] for span in rows[-1]):
            end = index + 1
    taken = {id(span) for line in lines[start:end] for span in line.spans}
    rows = [row for row in rows if id(row[0]) in taken]
    # Two lines of justified prose may have their wide spaces one above the other.
    is_airy = any(b.left - a.right > 1.5 * first.height for a, b in pairwise(first.spans))
    if sum(len(row) > 1 for row in rows) < (2 if is_airy else 3):
        return [], start
    return _in_columns(rows, columns), end


def _is_list_item(line: Line) -> bool:
    marker, text = line.spans[:2]
    if opens_division(marker.text):
        return True
    is_marked = LIST_MARKER.fullmatch(marker.text) or marker.text.isdigit()
    return bool(is_marked) and len(line.spans) == 2 and not text.is_figure


def _widened(columns: list[tuple[float, float]], spans: list[Span]) -> list[tuple[float, float]] | None:
    """The columns with these cells in them, or None if a cell lies across two columns or shares one."""
    widened = list(columns)
    used: set[int] = set()
    for span in spans:
        under = [index for index, (left, right) in enumerate(columns) if span.left < right and left < span.right]
        if len(under) > 1 or used.intersection(under):
            return None
        used.update(under)
        if under:
            left, right = columns[under[0]]
            widened[under[0]] = min(left, span.left), max(right, span.right)
        else:
            widened.append((span.left, span.right))
    return sorted(widened)


def _starts_row(line: Line, row: Row, columns: list[tuple[float, float]], drop: float) -> bool:
    """Whether a line is a row of its own, and not the rest of the cells above it."""
    if any(a.is_figure and b.is_figure and a.left < b.right and b.left < a.right for a in row for b in line.spans):
        return True
    if drop < 1.3 * line.height:
        is_unfinished = all(span.left < columns[0][1] for span in row) and len(line.spans) == 1
        if is_unfinished or (line.text[0].islower() and len(line.spans) < len(row)):
            return False
    return line.left < columns[0][1] or len(line.spans) > 1 or drop > 1.6 * line.height


def _in_columns(rows: list[Row], columns: list[tuple[float, float]]) -> list[Row]:
    """Each row with one cell to a column."""
    named = [any(left <= span.left < right for span in rows[0]) for left, right in columns]
    filled = [any(left <= span.left < right for row in rows[1:] for span in row) for left, right in columns]
    # A name set to the left of its column may not reach the figures that are set to the right.
    for index in range(len(columns) - 1, 0, -1):
        if named[index - 1] and not filled[index - 1] and filled[index] and not named[index]:
            columns[index - 1 : index + 1] = [(columns[index - 1][0], columns[index][1])]
    celled = []
    for row in rows:
        parts = {column: [Line([span]) for span in row if column[0] <= span.left < column[1]] for column in columns}
        celled.append([_cell(part, *column) for column, part in parts.items() if part])
    return celled


@dataclass
class Table:
    rows: list[Row]
    header: list[Row]
    """The rows that name the columns, here or on an earlier page. Empty unless the page shows that they do."""
    is_continued: bool = False

    @classmethod
    def of(cls, rows: list[Row], before: "Table | None" = None) -> "Table":
        """`before` is the table that ended the previous page, if this one opens its page."""
        if before and before.header and _goes_on(before, rows[0]):
            return cls(rows, before.header, is_continued=True)
        # A title may span the table, above its header.
        start = next((index for index, row in enumerate(rows[:3]) if len(row) > 1), 0)
        return cls(rows, _header(rows[start:]))

    def lines(self) -> Iterator[str]:
        """A line for each row: "Port: Vigo | Fee: 9", or the cells alone where nothing names them."""
        header = self.header if self.is_continued else []
        lefts = sorted({cell.left for row in self.rows for cell in row})
        for index, row in enumerate(self.rows):
            is_bold = _may_name(row) and all(cell.is_bold and not cell.text[0].isdigit() for cell in row)
            if any(row is names for names in self.header):
                header = self.header
            elif header and is_bold:
                # It heads another table, or the names above are in doubt.
                header = _header(self.rows[index : index + 2])
            if any(row is names for names in header):
                below = {(cell.left, cell.right): cell for body in self.rows[index + 1 :][:200] for cell in body}
                if not all(any(_overlap(name, cell) for cell in below.values()) for name in row):
                    yield _plain(row, lefts)  # The name of an empty column would be lost.
            elif header and (len(row) > 1 or row[0].left > lefts[0]):
                yield " | ".join(_named(cell, header) for cell in row)
            else:
                yield _plain(row, lefts)


def _header(rows: list[Row]) -> list[Row]:
    """The first row, if it is bold over plainer rows, or has words over a column of figures."""
    if len(rows) < 2 or not _may_name(rows[0]):
        return []
    is_bold = [all(cell.is_bold for cell in row) for row in rows]
    spans_two = any(sum(_overlap(name, cell) for cell in rows[1]) > 1 for name in rows[0])
    depth = 2 if spans_two and len(rows) > 2 and _may_name(rows[1]) and is_bold[0] == is_bold[1] else 1
    if is_bold[0] and not is_bold[depth]:
        return rows[:depth]
    # Two columns are as often labels and their values: "Tenant, Olmedo" over "Rent, 900".
    if len(rows[depth - 1]) < 3 or is_bold[depth] or any(cell.is_bold for cell in rows[0]):
        return []
    columns = {name.text: [c for row in rows[depth:] for c in row if _overlap(name, c)] for name in rows[depth - 1]}
    if any(name in _texts(cells) or _YEAR.fullmatch(name) for name, cells in columns.items()):
        return []
    # A name that holds a digit as the cells under it do, such as "A-12" over "B-07", is one of them.
    if any(
        _has_digit(name) and any(map(_has_digit, _texts(cells))) for name, cells in columns.items() if "(" not in name
    ):
        return []
    return rows[:depth] if any(cells and all(c.is_figure for c in cells) for cells in columns.values()) else []


def _may_name(row: Row) -> bool:
    is_labelled = row[0].text.endswith(":") and not all(cell.text.endswith(":") for cell in row)
    has_figures = any(cell.is_figure and not _YEAR.fullmatch(cell.text) for cell in row)
    return len(row) > 1 and not is_labelled and not has_figures and all(len(cell.text) < 80 for cell in row)


def _goes_on(before: Table, row: Row) -> bool:
    """Whether a page's first row has the columns of the table before it, and figures where that has them."""
    names = before.header[-1]
    if _texts(row) == _texts(before.header[0]) or all(cell.is_bold for cell in row) or len(row) < len(names) / 2:
        return False
    for cell in row:
        above = [name for name in names if _overlap(name, cell)]
        if len(above) != 1 or min(abs(above[0].left - cell.left), abs(above[0].right - cell.right)) > cell.height:
            return False
        kinds = {
            other.is_figure for body in before.rows[len(before.header) :] for other in body if _overlap(other, cell)
        }
        if kinds and cell.is_figure not in kinds:
            return False
    return True


def _named(cell: Span, header: list[Row]) -> str:
    """A cell that spans several columns takes the name of none."""
    over = ([name.text.rstrip(":") for name in row if _overlap(name, cell)] for row in header)
    name = " ".join(dict.fromkeys(names[0] for names in over if len(names) == 1))
    return f"{name}: {cell.text}" if name else cell.text


def _plain(row: Row, lefts: list[float]) -> str:
    """An empty cell keeps its place, so that no value seems to stand in its neighbour's column."""
    text, reached = "", lefts[0]
    for cell in row:
        empty = sum(reached <= left < cell.left for left in lefts)
        is_value = text.endswith(":") and not empty and not cell.text.endswith(":")
        text += " " if is_value else " |" * (empty + bool(text)) + " "
        text, reached = text + cell.text, cell.right
    return text.strip()


def _overlap(a: Span, b: Span) -> bool:
    return min(a.right, b.right) - max(a.left, b.left) > 1


def _texts(row: Row) -> list[str]:
    return [cell.text for cell in row]


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


@dataclass(frozen=True)
class Bookmark:
    level: int
    title: str


@dataclass
class _Block:
    lines: list[str]
    level: int = 0
    table: Table | None = None
    height: int = 0
    is_footer: bool = False


def write_pages(
    found: list[Page], bookmarks: dict[int, list[Bookmark]], title: str, metadata: dict[str, str]
) -> Converted:
    """Write the pages as one document.

    The headings are the bookmarks, or else those that the wording shows, or else the lines in large type.
    """
    pages = [in_reading_order(lines) for lines in without_running_lines(found)]
    words = {word for lines in pages for line in lines for word in _WORDS.findall(line.text.lower())}
    blocks: list[list[_Block]] = []
    for index, lines in enumerate(pages):
        before = blocks[-1][-1].table if blocks and blocks[-1] else None
        blocks.append(list(_blocks(lines, bookmarks.get(index, []), before)))
    body = median([line.height for lines in pages for line in lines] or [0])
    # A heading stands over smaller type, which an author's name above a date does not.
    large = [a for a, b in pairwise(chain.from_iterable(blocks)) if a.height > b.height and _is_large(a, body)]
    heights = sorted({block.height for block in large}, reverse=True)
    largest = [block for block in large if block.height == heights[0]]
    if not title and len(largest) == 1 and largest[0] in blocks[0][:3]:
        title = stated_title(_join(largest[0].lines, words))
    converted = _write(blocks, words).finish(title, metadata)
    if converted.headings or len(large) < 2:
        return converted
    for block in large:
        block.level = heights.index(block.height) + 1
    return _write(blocks, words).finish(title, metadata)


def _is_large(block: _Block, body_height: float) -> bool:
    text = "" if block.is_footer else " ".join(block.lines)
    return block.height > 1.15 * body_height and 2 < len(text) < 150 and text[0].isalnum() and text[-1] not in ".,;"


def _write(blocks: list[list[_Block]], words: set[str]) -> Builder:
    builder = Builder()
    for page, next_page in pairwise([*blocks, []]):
        builder.page()
        for block in page:
            text = _join(block.lines, words)
            if block.level:
                builder.heading(block.level, text)
            elif block.is_footer:
                builder.footer(text)
            elif block is page[-1] and next_page and _runs_on(block, next_page[0]):
                builder.paragraph(*_joint(text, next_page[0].lines[0], words))
            else:
                builder.paragraph(text)
    return builder


def _runs_on(block: _Block, following: _Block) -> bool:
    if block.table or following.table or following.level or LIST_MARKER.match(following.lines[0]):
        return False
    last = block.lines[-1]
    return not last.endswith(_SENTENCE_ENDS) and (following.lines[0][0].islower() or leads_on(last))


def _blocks(lines: list[Line], bookmarks: list[Bookmark], before: Table | None) -> Iterator[_Block]:
    """`before` is the table that ended the page before, which this page may carry on."""
    headings, unplaced = _place(lines, bookmarks)
    yield from (_Block([bookmark.title], bookmark.level) for bookmark in unplaced)
    spacing = _usual_spacing(lines)
    paragraph: list[Line] = []
    index = 0
    while index < len(lines):
        rows, after_table = table_at(lines, index)
        if rows and not lines[index].grid and any(start in headings for start in range(index, after_table)):
            rows = []
        if paragraph and (rows or index in headings or _starts_paragraph(lines, index, spacing)):
            yield _paragraph(paragraph)
            paragraph = []
        if index in headings:
            level, end = headings[index]
            yield _Block([line.text for line in lines[index:end]], level)
            index = end
        elif rows:
            table = Table.of(rows, before if index == 0 else None)
            yield _Block(["\n".join(table.lines())], table=table)
            index = after_table
        else:
            paragraph.append(lines[index])
            index += 1
    if paragraph:
        yield _paragraph(paragraph)


def _paragraph(lines: list[Line]) -> _Block:
    return _Block([line.text for line in lines], height=round(lines[-1].height), is_footer=lines[0].is_footer)


def _place(lines: list[Line], bookmarks: list[Bookmark]) -> tuple[dict[int, tuple[int, int]], list[Bookmark]]:
    """By first line, the level and end of each bookmark's heading; and the bookmarks that no line spells."""
    if not bookmarks:
        return {}, []
    letters = [_letters(line.text) for line in lines]
    spelled: dict[str, list[tuple[int, int]]] = {}
    for count in (1, 2, 3, 4):
        for start in range(len(lines) - count + 1):
            whole = "".join(letters[start : start + count])
            # Bookmarks often leave out the heading's number.
            for key in {whole, whole.lstrip("0123456789")}:
                spelled.setdefault(key, []).append((start, start + count))
    placed: dict[int, tuple[int, int]] = {}
    unplaced = []
    for bookmark in bookmarks:
        key = _letters(bookmark.title)
        free = [place for place in spelled.get(key, []) if place[0] not in placed] or [
            (start, start + 1) for start, text in enumerate(letters) if _opens(text, key) and start not in placed
        ]
        if key and free:
            start, end = max(free, key=lambda place: round(lines[place[0]].height))
            placed[start] = (bookmark.level, end)
        else:
            unplaced.append(bookmark)
    return placed, unplaced


def _opens(line: str, title: str) -> bool:
    return line.startswith(title) and not line[len(title) : len(title) + 1].isdigit()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _usual_spacing(lines: list[Line]) -> float:
    """From one line of a paragraph to the next, in line heights."""
    steps = [((a.bottom - b.bottom) / b.height, b.text[0].islower()) for a, b in pairwise(lines) if a.bottom > b.bottom]
    usual = sorted(step for step, mid_sentence in steps if mid_sentence)
    return usual[len(usual) // 2] if usual else 1.2


def _starts_paragraph(lines: list[Line], index: int, spacing: float) -> bool:
    previous, line = lines[index - 1], lines[index]
    step = (previous.bottom - line.bottom) / line.height
    is_finished = previous.text.endswith(_SENTENCE_ENDS)
    if line.is_footer and not previous.is_footer:
        return True
    if LIST_MARKER.match(line.text) and (is_finished or not line.text[0].isalnum() or ")" in line.text[:4]):
        return True
    if abs(previous.height - line.height) > 0.15 * line.height and not line.text[0].islower():
        return True
    if not is_finished and (line.text[0].islower() or leads_on(previous.text)) and step < 2 * spacing:
        return False
    if step < 0 or step > 1.25 * spacing or opens_division(line.text):
        return True
    near = lines[max(0, index - 8) : index + 8]
    margin = max(other.right for other in near if other is previous or other.left < previous.right)
    first_word = (line.right - line.left) * (len(line.text.partition(" ")[0]) + 2) / len(line.text)
    is_indented = is_finished and line.left - previous.left > 0.8 * line.height and not LIST_MARKER.match(previous.text)
    return is_indented or previous.right + min(first_word, 12 * line.height) + line.height < margin


def _join(lines: list[str], words: set[str]) -> str:
    return "".join("".join(_joint(line, following, words)) for line, following in pairwise(lines)) + lines[-1]


def _joint(line: str, following: str, words: set[str]) -> tuple[str, str]:
    """A line as it goes before the next, and what goes between. A hyphen stays if the word has it elsewhere."""
    if line.endswith("\xad") or (_UNSPACED.match(line[-1]) and _UNSPACED.match(following)):
        return line, ""
    if not line.endswith("-") or not line[-2:-1].isalnum():
        return line, " "
    head, tail = "".join(_WORDS.findall(line[-60:].lower())[-1:]), "".join(_WORDS.findall(following[:60].lower())[:1])
    is_syllable = len(head) > 1 and line[-2].isalpha() and following[0].islower() and f"{head}-{tail}" not in words
    return (line[:-1] if is_syllable or head + tail in words else line), ""
