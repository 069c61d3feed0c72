"""What goes into the index, and what a search gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from sqlalchemy import Connection

from legajo.core.records import Record
from legajo.core.text import digest, one_line

GIST = " gist"
OPENING_CHARS = 80
Progress = Callable[[str, int, int], None]
"""Told the stage, how much of it is done, and how much there is."""


@dataclass(frozen=True)
class Passage:
    text: str
    context: str = ""
    """What the text does not say of itself, such as its title. It is searched, and not shown."""
    heading: str = ""
    start: int = 0
    group: int = 0
    """An item's passages with the same number are one stretch of text, and make one hit."""
    page: int | None = None
    line: int | None = None
    aside: bool = False
    """It frames its document, as a law's preamble and closing provisions do, and yields to the text between."""
    anchors: tuple[str, ...] = ()
    """The names by which others refer to this passage."""
    links: tuple[str, ...] = ()
    """The anchors that it refers to."""


@dataclass(frozen=True)
class Item:
    """A memory or a document."""

    id: int
    ref: str
    owner: str
    """A memory's department, or a document's base."""
    passages: Sequence[Passage]
    title: str = ""
    at: datetime | None = None
    type: str = ""
    significance: int = 0
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    may_be_copy: bool = False
    """Its passages count once if others have the same words. Two events with one text are still two events."""


class Source(Protocol):
    def __call__(self, connection: Connection, ids: Sequence[int], /) -> Iterable[Item]:
        """The items of one kind as they are now. Those that are gone, or should not be found, are left out."""


def opening_digest(text: str) -> str:
    """Return what tells a passage from the others of its item. It outlasts edits further on, and holds no text."""
    return digest(one_line(text[:OPENING_CHARS]))


def answer_link(ref: str, opening: str = "") -> str:
    """Return the link from a question, or a task, to the passage that answered it."""
    return f"{opening} {ref}"


def parse_answer_link(link: str) -> tuple[str, str]:
    """Return the ref and the opening's digest."""
    opening, _, ref = link.partition(" ")
    return ref, opening


def gist_of(kind: str) -> str:
    """Return the name under which the index keeps what each item of a kind is about, apart from its whole text.

    Evidence, steps and remedies blur a memory's vector. Searches never return a gist; the brief compares with it.
    """
    return f"{kind}{GIST}"


class Hit(Record):
    ref: str
    layer: str
    """`event`, `note`, `playbook`, `lesson`, `decision` or `document`."""
    base: str | None = None
    document: str | None = None
    """The name of its document within `base`. None for a memory."""
    department: str | None = None
    title: str
    heading: str
    """The headings above the passage, from the outermost in."""
    text: str
    relevance: float
    """The estimated chance, from 0 to 1, that it answers the query."""
    start: int
    """Where the text begins in its document, as `read` counts its `offset`."""
    page: int | None = None
    line: int | None = None
    at: datetime | None = None
    """When it happened or was written, if that is known."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    """When a memory stops holding, or stopped: by its own date, or because another superseded it."""
    partial: bool = False
    """The document has more than this passage."""
    metadata: dict[str, str] = {}
    via: str | None = None
    """For a hit that was reached through the graph: from which other, and by what link."""
    signals: dict[str, float] = {}
    """What its rank came from. For people to read: the names may change."""

    def dates_held(self) -> str:
        """Return "valid from 2026-01-01 until 2026-02-28", or as much of that as is known."""
        ends = {"from": self.valid_from, "until": self.valid_until}
        stated = [f"{word} {moment:%Y-%m-%d}" for word, moment in ends.items() if moment]
        return " ".join(["valid", *stated]) if stated else ""


class SearchResult(Record):
    hits: list[Hit]
    nearest: Hit | None = None
    """The best passage that was under the threshold."""
    missing: list[str] = []
    """The query's identifiers, such as an invoice's number, that nothing searched has."""
    pending: int = 0
    """Passages that have no vector yet, and were searched by keyword alone."""
    notices: list[str] = []


class Hits(list[Hit]):
    """The hits, best first, with what else the search had to say."""

    def __init__(self, hits: Iterable[Hit] = (), pending: int = 0, notices: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.pending = pending
        self.notices = list(notices)
