"""Cutting a text into passages along its headings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from legajo.search.markdown import Heading
from legajo.text import boundary, shorten

MAX_PASSAGE_CHARS = 2000
# A section that has to be cut anyway is cut smaller: a vector stands for one point better than for several.
PIECE_CHARS = 1200
MAX_HEADING_CHARS = 200
PASSAGES_TO_A_GROUP = 3
HEADING_SEPARATOR = " > "


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    path: tuple[str, ...]
    """The titles of the headings above it, outermost first."""
    opens_section: bool
    group: int


def split(text: str, headings: Sequence[Heading] = ()) -> list[Span]:
    """No passage crosses a heading. A heading with nothing at all under it is a passage itself."""
    spans: list[Span] = []
    for path, start, end in _sections(text, headings):
        first_group = spans[-1].group + 1 if spans else 0
        for number, (left, right) in enumerate(_pieces(text, start, end)):
            spans.append(Span(left, right, path, number == 0, first_group + number // PASSAGES_TO_A_GROUP))
    return spans


def _sections(text: str, headings: Sequence[Heading]) -> Iterator[tuple[tuple[str, ...], int, int]]:
    yield (), 0, headings[0].start if headings else len(text)
    above: list[Heading] = []
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        above = [*(outer for outer in above if outer.level < heading.level), heading]
        end = following.start if following else len(text)
        is_leaf = following is None or following.level <= heading.level
        keeps_title = len(heading.title) > MAX_HEADING_CHARS or (is_leaf and not text[heading.end : end].strip())
        path = tuple(shorten(outer.title, MAX_HEADING_CHARS) for outer in above)
        yield path, heading.start if keeps_title else heading.end, end


def _pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Pieces of about equal length, so that the last is no scrap."""
    limit = MAX_PASSAGE_CHARS if end - start <= MAX_PASSAGE_CHARS else PIECE_CHARS
    while start < end:
        pieces_left = math.ceil((end - start) / limit)
        size = min(limit, (end - start) * 5 // (4 * pieces_left))
        cut = end if pieces_left == 1 else boundary(text, start, start + size)
        piece = text[start:cut]
        if piece.strip():
            yield cut - len(piece.lstrip()), start + len(piece.rstrip())
        start = cut
