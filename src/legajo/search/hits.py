"""What a search gives back."""

from collections.abc import Iterable
from datetime import datetime

from legajo.records import Record


class Hit(Record):
    ref: str
    layer: str
    """`event`, `note`, `playbook`, `lesson`, `decision` or `document`."""
    base: str | None = None
    document: str | None = None
    department: str | None = None
    title: str
    heading: str
    text: str
    relevance: float
    start: int
    """Where the text begins in its document, as `read` counts its `offset`."""
    page: int | None = None
    line: int | None = None
    at: datetime | None = None
    partial: bool = False
    """The document has more than this passage."""
    metadata: dict[str, str] = {}
    via: str | None = None
    """For a hit that was reached through the graph: from which other, and by what link."""
    signals: dict[str, float] = {}
    """What its rank came from. For people to read: the names may change."""


class SearchResult(Record):
    hits: list[Hit]
    nearest: Hit | None = None
    """The best passage that was under the threshold."""
    pending: int = 0
    """Passages that have no vector yet, and were searched by keyword alone."""
    notices: list[str] = []


class Hits(list[Hit]):
    """The hits, best first, with what else the search had to say."""

    def __init__(self, hits: Iterable[Hit] = (), pending: int = 0, notices: Iterable[str] = ()) -> None:
        super().__init__(hits)
        self.pending = pending
        self.notices = list(notices)
