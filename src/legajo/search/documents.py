"""From a text with headings to the passages that the index takes."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence

from legajo.search import mentions
from legajo.search.feed import Passage
from legajo.search.markdown import Heading
from legajo.search.passages import HEADING_SEPARATOR, Span, split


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
                context=HEADING_SEPARATOR.join(dict.fromkeys(filter(None, (title, *span.path)))),
                heading=HEADING_SEPARATOR.join(span.path),
                start=span.start,
                group=span.group,
                page=bisect_right(pages, span.start) or None,
                line=line if first_line else None,
                anchors=() if number else anchors,
                links=tuple(mentions.explicit_links(body)),
            ),
        )
