"""Cutting a text along its headings and pages into the passages that the index takes."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from legajo import lang
from legajo.core.text import boundary, fold, shorten
from legajo.search import markdown
from legajo.search.feed import Passage
from legajo.search.markdown import Heading

MAX_PASSAGE_CHARS = 2000
# A section that has to be cut anyway is cut smaller: a vector stands for one point better than for several.
PIECE_CHARS = 1200
MAX_HEADING_CHARS = 200
PASSAGES_TO_A_GROUP = 3
HEADING_SEPARATOR = " > "
# The level of a heading that only marks a new page: it ends a passage, and no section.
_PAGE_BREAK = -1
_REST_OF_SENTENCE = re.compile(r".{0,300}?(?:[.;?!。](?=\s)|$)", re.MULTILINE)


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    path: tuple[str, ...]
    """The titles of the headings above it, outermost first."""
    opens_section: bool
    group: int


def with_page_breaks(text: str, headings: Sequence[Heading], pages: Sequence[int]) -> list[Heading]:
    """The headings, with a mark for `split` where each page starts, so that a passage is on the page that it cites.

    A sentence that runs over the foot of a page stays whole, with the page on which it begins.
    """
    marks = []
    for start, end in pairwise([*pages[1:], len(text)]):
        if start and text[start - 1] != "\n" and (rest := _REST_OF_SENTENCE.match(text, start, end)):
            start = rest.end()
        marks.append(Heading(_PAGE_BREAK, "", start, start))
    return [*headings, *marks]


def split(text: str, headings: Sequence[Heading] = ()) -> list[Span]:
    """No passage crosses a heading or a page break. A heading with nothing at all under it is a passage itself."""
    spans: list[Span] = []
    breaks = [heading.start for heading in headings if heading.level == _PAGE_BREAK]
    for path, start, end in _sections(text, [heading for heading in headings if heading.level != _PAGE_BREAK]):
        before = len(spans)
        within = breaks[bisect_right(breaks, start) : bisect_right(breaks, end)]
        for page in pairwise([start, *within, end]):
            first_group = spans[-1].group + 1 if spans else 0
            for number, (left, right) in enumerate(_pieces(text, *page)):
                spans.append(Span(left, right, path, len(spans) == before, first_group + number // PASSAGES_TO_A_GROUP))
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


HEADINGS_IN_CONTEXT = 3
MAX_TAG_CHARS = 200
# "4.2 ", "3) ", "Section 1. ", "Capítulo IV: "
_NUMBERING = re.compile(r"(?:(\w+\.?) )?(\d{1,3}(?:\.\d{1,3})*|[IVX]{1,6}(?=\W\s|\s\W))[.):ºª]*\s+(?:[-–—]\s+)?(?=\S)")
_SECTION_ASKED = re.compile(r"\s*(?:(\w+) )?(\d{1,3}(?:\.\d{1,3})*|[ivx]{1,6})[.?\s]*")
_DIVISION = re.compile(r"(?i)^(?:libro|t[ií]tulo|cap[ií]tulo|(?:sub)?secci[oó]n|book|title|part|chapter) \S+[.:ª]\s+")
# "Ley 5/2019, de 15 de marzo, reguladora de…" goes by its number and its subject.
_ENACTMENT = re.compile(
    r",? de \d+ de \w+(?: de \d+)?,?(?: por (?:el|la) que se \w+ (?:el|la)(?: texto refundido de la)?)?"
)


def passages_of(
    text: str,
    headings: Sequence[Heading] = (),
    *,
    title: str = "",
    anchors: tuple[str, ...] = (),
    pages: Sequence[int] = (),
    first_line: int | None = None,
    fields: Mapping[str, str] | None = None,
    keep_numbering: bool = False,
) -> Iterator[tuple[Span, Passage]]:
    """Cut a text into passages, each with the context that is searched beside it.

    `anchors` go on the first passage, which stands for the whole. The tags among the front matter's `fields` are
    searched with every passage. Headings are searched without their numbers, unless `keep_numbering` is set.
    """
    tags = ", ".join(value for name, value in (fields or {}).items() if fold(name) in lang.words("tag field"))
    numbered = {} if keep_numbering else _numbered(headings)
    line, counted = first_line or 0, 0
    for number, span in enumerate(split(text, headings)):
        line, counted = line + text.count("\n", counted, span.start), span.start
        body = text[span.start : span.end]
        path = tuple(heading[numbered[heading].end() :] if heading in numbered else heading for heading in span.path)
        own = numbered.get(span.path[-1]) if span.path and span.opens_section else None
        yield (
            span,
            Passage(
                text=body,
                context=_context(title, path) + (f" ({shorten(tags, MAX_TAG_CHARS)})" if tags else ""),
                heading=HEADING_SEPARATOR.join(span.path),
                start=span.start,
                group=span.group,
                page=bisect_right(pages, span.start) or None,
                line=line if first_line else None,
                anchors=(*(() if number else anchors), *([_section_anchor(own[2])] if own else ())),
                links=tuple(markdown.explicit_links(body)),
            ),
        )


def section_asked_for(query: str) -> list[str]:
    """Return the anchor of the numbered section that is the whole query: "4.2", "chapter 3"."""
    asked = _SECTION_ASKED.fullmatch(fold(query))
    if asked and (asked[1] in lang.words("division") if asked[1] else "." in asked[2]):
        return [_section_anchor(asked[2])]
    return []


def _section_anchor(number: str) -> str:
    return f"section:{number.lower()}"


def _numbered(headings: Sequence[Heading]) -> dict[str, re.Match[str]]:
    """The numbering of each heading that has one. A single number is part of its title: "10 Downing Street"."""
    words = lang.words("division") | lang.words("provision")
    found = {
        heading.title: match
        for heading in headings
        if (match := _NUMBERING.match(heading.title)) and (not match[1] or fold(match[1]).rstrip(".") in words)
    }
    return found if len(found) > 1 else {}


def _context(title: str, path: tuple[str, ...]) -> str:
    """The title and the nearest headings, without the formulas that would drown a short passage's own words."""
    nearest = [heading for heading in path if heading != title][-HEADINGS_IN_CONTEXT:]
    parts = [_ENACTMENT.sub("", title), *(_DIVISION.sub("", heading) for heading in nearest[:-1]), *nearest[-1:]]
    return HEADING_SEPARATOR.join(dict.fromkeys(filter(None, parts)))
