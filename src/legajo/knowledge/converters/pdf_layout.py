"""From the places of a PDF's words to its lines, in reading order and without running headers."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from statistics import median

from legajo.knowledge.outline import opens_division

_Key = tuple[str, int]
_PAGE_NUMBER = re.compile(r"(?i)(?:(?:page|p[aá]g(?:ina|\.)?) ?)?[-– ]{0,2}(\d{1,6})(?: ?(?:of|de|/) ?\d+)?[-– ]{0,2}")
_DIGITS = re.compile(r"\d{1,6}")
_EDGE_LINES = 3


@dataclass(slots=True)
class Span:
    """Words that stand together. Distances are in points, and `bottom` grows upwards."""

    text: str
    left: float
    right: float
    bottom: float
    height: float


@dataclass
class Line:
    spans: list[Span]
    """More than one where wide gaps part the line, as in a table."""

    @cached_property
    def text(self) -> str:
        return " ".join(span.text for span in self.spans)

    @property
    def left(self) -> float:
        return self.spans[0].left

    @property
    def right(self) -> float:
        return self.spans[-1].right

    @property
    def bottom(self) -> float:
        return self.spans[0].bottom

    @property
    def height(self) -> float:
        return self.spans[-1].height


def lines_of(words: Iterable[Span]) -> list[Line]:
    """Lines in the order in which the file draws them, which is nearly always the order of reading."""
    rows: list[list[Span]] = []
    for word in words:
        last = rows[-1][-1] if rows else None
        if last and abs(word.bottom - last.bottom) < 0.6 * max(word.height, last.height) and word.right > last.left:
            rows[-1].append(word)
        else:
            rows.append([word])
    return [_line(row) for row in rows]


def _line(words: list[Span]) -> Line:
    # The middle values, since bullets and footnote marks have a size and place of their own.
    height, bottom = median(word.height for word in words), median(word.bottom for word in words)
    groups = [[words[0]]]
    for word in words[1:]:
        if word.left - groups[-1][-1].right > 0.8 * height:
            groups.append([])
        groups[-1].append(word)
    return Line([Span(" ".join(w.text for w in g), g[0].left, g[-1].right, bottom, height) for g in groups])


def without_running_lines(pages: list[list[Line]]) -> list[list[Line]]:
    """Drop page numbers, and lines that come again at the same height at the top or foot of many pages."""
    by_height = [sorted(lines, key=lambda line: line.bottom) for lines in pages]
    seen: Counter[_Key] = Counter()
    for number, lines in enumerate(by_height, 1):
        seen.update({key for line in lines[:_EDGE_LINES] + lines[-_EDGE_LINES:] for key in _keys(line, number)})
    often = max(2, 0.4 * len(pages))
    dropped: set[int] = set()
    first_with: dict[_Key, Line] = {}
    for number, lines in enumerate(by_height, 1):
        for edge in (lines[:_EDGE_LINES], lines[: -_EDGE_LINES - 1 : -1]):
            for line in edge:
                key = max(_keys(line, number), key=seen.__getitem__)
                is_running = seen[key] >= often and not opens_division(line.text) and not _is_row(line, lines)
                stated = _PAGE_NUMBER.fullmatch(line.text)
                if stated and (is_running or int(stated[1]) == number):
                    dropped.add(id(line))
                elif not is_running:
                    break
                # The first stays: it may be the document's only statement of its name or date.
                elif first_with.setdefault(key, line) is not line:
                    dropped.add(id(line))
    return [[line for line in lines if id(line) not in dropped] for lines in pages]


def _keys(line: Line, page: int) -> list[_Key]:
    """What stays the same from page to page: the whole line, or all but one number that counts the pages."""
    text, height = line.text, round(line.bottom / 4)
    numbers = list(_DIGITS.finditer(text))[-8:]
    return [(text, height), *((f"{text[: m.start()]}#{int(m[0]) - page}#{text[m.end() :]}", height) for m in numbers)]


def _is_row(line: Line, lines: list[Line]) -> bool:
    """A table's header comes again on each page, and is needed there."""
    near = (other for other in lines if other is not line and abs(other.bottom - line.bottom) < 3 * line.height)
    return len(line.spans) > 1 and any(len(other.spans) == len(line.spans) for other in near)


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Put right the files that draw two columns line by line across the page, or the right one first."""
    blocks: list[list[Line]] = []
    for line in _uninterleaved(lines):
        if not blocks or line.bottom > blocks[-1][-1].bottom + line.height:
            blocks.append([])
        blocks[-1].append(line)
    for index in range(1, len(blocks)):
        earlier, later = blocks[index - 1 : index + 1]
        edge = max(line.right for line in later)
        beside = [line for line in earlier if line.bottom <= later[0].bottom + line.height]
        if min(len(beside), len(later)) > 3 and all(line.left > edge for line in beside):
            above = [line for line in earlier if line.bottom > later[0].bottom + line.height]
            blocks[index - 1 : index + 1] = above + later, beside
    return [line for block in blocks for line in block]


def _uninterleaved(lines: list[Line]) -> list[Line]:
    pairs = [line for line in lines if len(line.spans) == 2]
    prose = [line.spans[1] for line in pairs if all(span.text.count(" ") >= 3 for span in line.spans)]
    # The cells of a table begin with capitals; the lines of a column of prose mostly do not.
    if len(prose) < 4 or sum(span.text[0].islower() for span in prose) < 0.4 * len(pairs):
        return lines
    gutter = median(span.left for span in prose) - 2
    ordered: list[Line] = []
    for crosses, group in groupby(lines, key=lambda line: any(s.left < gutter < s.right for s in line.spans)):
        run = list(group)
        if crosses:
            ordered += run
            continue
        for is_left in (True, False):
            sides = ([span for span in line.spans if (span.left < gutter) == is_left] for line in run)
            ordered += [Line(side) for side in sides if side]
    return ordered
