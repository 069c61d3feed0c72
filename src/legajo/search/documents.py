"""From a text with headings to the passages that the index takes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from legajo.search import mentions
from legajo.search.feed import Passage
from legajo.search.markdown import Heading
from legajo.search.passages import HEADING_SEPARATOR, Span, split

HEADINGS_IN_CONTEXT = 3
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
) -> Iterator[tuple[Span, Passage]]:
    """`anchors` go on the first passage, which stands for the whole."""
    line, counted = first_line or 0, 0
    for number, span in enumerate(split(text, headings)):
        line, counted = line + text.count("\n", counted, span.start), span.start
        body = text[span.start : span.end]
        yield (
            span,
            Passage(
                text=body,
                context=_context(title, span.path),
                heading=HEADING_SEPARATOR.join(span.path),
                start=span.start,
                group=span.group,
                page=bisect_right(pages, span.start) or None,
                line=line if first_line else None,
                anchors=() if number else anchors,
                links=tuple(mentions.explicit_links(body)),
            ),
        )


def _context(title: str, path: tuple[str, ...]) -> str:
    """The title and the nearest headings, without the formulas that would drown a short passage's own words."""
    nearest = [heading for heading in path if heading != title][-HEADINGS_IN_CONTEXT:]
    parts = [_ENACTMENT.sub("", title), *(_DIVISION.sub("", heading) for heading in nearest[:-1]), *nearest[-1:]]
    return HEADING_SEPARATOR.join(dict.fromkeys(filter(None, parts)))
