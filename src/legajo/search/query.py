"""What a search is asked."""

from collections.abc import Callable
from dataclasses import dataclass

from legajo.config import Mode
from legajo.search.index.catalog import Filter


@dataclass(frozen=True)
class Query:
    text: str
    filter: Filter
    limit: int = 5
    threshold: float = 0.0
    mode: Mode = "hybrid"
    rerank: bool = True
    graph: bool = False
    named: tuple[str, ...] = ()
    """Anchors of passages that the query asks for by name. They come first."""
    follow: Callable[[str], list[str]] = lambda link: [link]
    """From a link to the anchors that it stands for, where only the source can tell."""
