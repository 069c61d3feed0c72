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
    timeline: bool = False
    """Whether to use a time that the text names, and the events just before and after a match."""
    synonyms: tuple[str, ...] = ()
    """How the searched documents would say it."""
    formal: frozenset[int] = frozenset()
    """The ids of documents in formal language, such as statutes, which the models underrate."""
    named: tuple[str, ...] = ()
    """Anchors of passages that the query asks for by name. They come first."""
    follow: Callable[[str], list[str]] = lambda link: [link]
    """From a link to the anchors that it stands for, where only the source can tell."""

    @property
    def expanded(self) -> str:
        return f"{self.text} ({', '.join(self.synonyms)})" if self.synonyms else self.text
