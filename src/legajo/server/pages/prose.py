"""Markdown as HTML that runs nothing and loads nothing: tags stay text, and images are not fetched."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from legajo.knowledge.provisions.folded import Folded
from legajo.server.pages.links import to_passage

if TYPE_CHECKING:
    from legajo.agent.records import Source

OPENING_CHARS = 400
_MARKER = re.compile(r"([\[【]\^?[0-9][0-9 ,;–-]{0,200}[\]】])")
_COMMAND = re.compile(r"`([^`]+)`")
_NUMBER = re.compile(r"([0-9]+)")
_BLOCKS = ("paragraph_open", "heading_open", "tr_open", "list_item_open", "fence")


def formatted(text: str) -> Markup:
    return _html(_parser().parse(text))


def message(text: str) -> Markup:
    """One of the library's, which puts commands between backticks."""
    return _every_other_in("code", _COMMAND.split(text))


def opening(text: str) -> str:
    """The first words, without their markup."""
    blocks = (token.children for token in _parser().parse(text[:OPENING_CHARS]) if token.children)
    return " · ".join("".join(" " if part.type == "softbreak" else part.content for part in block) for block in blocks)


def with_matches(text: str, keyword: str) -> Markup:
    """With the keyword marked, whatever its case and accents."""
    phrase = re.compile(r"\s+".join(map(re.escape, Folded(keyword).text.split())) or "(?!)")
    tokens = _parser().parse(text)
    for inline in _inlines(tokens):
        if inline.type == "text":
            folded = Folded(inline.content)
            edges = [folded.offset(edge) for match in phrase.finditer(folded.text) for edge in match.span()]
            pieces = (inline.content[start:end] for start, end in pairwise([0, *edges, None]))
            inline.type, inline.content = "html_inline", _every_other_in("mark", pieces)
    return _html(tokens)


def highlighted(text: str, start: int, end: int) -> Markup:
    """With the blocks of `text[start:end]` marked. It is set apart from its paragraph, but rows stay in their table."""
    before, passage, after = text[:start], text[start:end], text[end:]
    if not passage.lstrip().startswith("|"):
        before, after = before + "\n\n", "\n\n" + after
    first = before.count("\n")
    last = first + passage.rstrip("\n").count("\n")
    tokens = _parser().parse(before + passage + after)
    blocks = (token for token in tokens if token.type in _BLOCKS and not token.hidden)
    marked = [token for token in blocks if token.map and token.map[0] <= last and token.map[1] > first]
    for token in marked:
        token.attrJoin("class", "passage")
    if marked:
        marked[0].attrSet("id", "passage")
    return _html(tokens)


def answer(text: str, sources: "Iterable[Source]") -> Markup:
    """Each marker links to its passage. The model's own links stay text, so that none can pass for a source."""
    by_number = {str(source.number): source for source in sources}
    tokens = _parser(links=False).parse(text)
    for inline in _inlines(tokens):
        if inline.type == "text":
            pieces = enumerate(_MARKER.split(inline.content))
            inline.type = "html_inline"
            inline.content = "".join(_linked(piece, by_number) if n % 2 else escape(piece) for n, piece in pieces)
    return _html(tokens)


def _every_other_in(tag: str, pieces: Iterable[str]) -> Markup:
    element = Markup("<{0}>{1}</{0}>")
    return Markup().join(element.format(tag, piece) if n % 2 else piece for n, piece in enumerate(pieces))


def _linked(marker: str, sources: "dict[str, Source]") -> str:
    link = Markup('<a class="marker" href="{}" title="{}" target="_blank">{}</a>')
    numbers = _NUMBER.findall(marker)
    pieces = [(marker, numbers[0])] if len(numbers) == 1 else [(piece, piece) for piece in _NUMBER.split(marker)]
    return "".join(
        link.format(to_passage(sources[number]), sources[number], shown) if number in sources else escape(shown)
        for shown, number in pieces
    )


@cache
def _parser(*, links: bool = True) -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True}).disable("image")
    return parser if links else parser.disable(["link", "autolink", "reference"])


def _inlines(tokens: Sequence[Token]) -> Iterator[Token]:
    return (child for token in tokens for child in token.children or ())


def _html(tokens: Sequence[Token]) -> Markup:
    for token in tokens:
        # A table's alignment comes as an inline style, which the content security policy forbids.
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    for inline in _inlines(tokens):
        if not str(inline.attrs.get("href", "")).lower().startswith(("https://", "http://", "mailto:")):
            inline.attrs.pop("href", None)
    parser = _parser()
    return Markup(parser.renderer.render(tokens, parser.options, {}))
