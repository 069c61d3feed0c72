"""Looking through one layer of memory for what is like a task."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection

from legajo.access import Scope
from legajo.config import Settings
from legajo.errors import ModelError
from legajo.learning import credit
from legajo.search.hits import Hit
from legajo.search.index.catalog import Catalog, Filter
from legajo.search.index.index import Index
from legajo.search.index.vectors import Floats
from legajo.search.query import Query
from legajo.search.searcher import Searcher
from legajo.storage.database import Database
from legajo.tasks.brief.labels import label
from legajo.text import one_line, shorten

_KEYWORDS_BESIDE_MEANING = 0.3
_KEYWORDS_ALONE = 0.9
_SUBJECTS_COMPARED, _SUBJECT_CHARS = 6, 300
# A few words of a task match something by chance more easily than all of it does.
_WEIGHT_OF_A_PART = 0.7


def fit(hit: Hit, keywords: float = _KEYWORDS_BESIDE_MEANING) -> float:
    """How much a memory is about the task: under 0.2 by chance, 1 or more for the same words.

    A task is no question and a memory no answer, so a search's relevance would be the wrong measure.
    """
    coverage = hit.signals.get("coverage", 0.0)
    if "similarity" not in hit.signals:
        return _KEYWORDS_ALONE * coverage
    return hit.signals["similarity"] + keywords * coverage


@dataclass
class Recall:
    """One task's view of memory and of the bases."""

    task: str
    scope: Scope
    bases: frozenset[str]
    now: datetime
    language: str
    settings: Settings
    database: Database
    searcher: Searcher
    notices: list[str] = field(default_factory=list)

    def search(self, kind: str, limit: int, parts: Sequence[str] = (), **narrowing: Any) -> dict[str, Hit]:
        """By ref, the passage that fits best: the whole task, or one of its `parts`."""
        hits = [*self._hits(self.task, kind, limit, **narrowing), *self.best_of_each(parts, kind, **narrowing)]
        return {hit.ref: hit for hit in sorted(hits, key=fit)}

    def best_of_each(self, parts: Sequence[str], kind: str, **narrowing: Any) -> Iterator[Hit]:
        for part in parts:
            for hit in self._hits(part, kind, 1, **narrowing):
                signals = {name: _WEIGHT_OF_A_PART * value for name, value in hit.signals.items()}
                yield hit.model_copy(update={"signals": signals})

    def by_subject(self, hits: dict[str, Hit], subjects: dict[str, str]) -> dict[str, Hit]:
        """Compare the task with what each hit is about, too: steps and remedies blur a memory's own vector."""
        models, closer = self.searcher.models, dict(hits)
        best = sorted((ref for ref in subjects if "similarity" in hits[ref].signals), key=lambda ref: -fit(hits[ref]))
        for ref in best[:_SUBJECTS_COMPARED]:
            try:
                vector = _vector(models.embedder().embed_passages, shorten(subjects[ref], _SUBJECT_CHARS))
                similarity = float(models.similarity(vector @ models.query_vector(self.task))[0])
            except ModelError as error:
                self.notices.append(str(error))
                break
            signals = hits[ref].signals
            closer[ref] = hits[ref].model_copy(
                update={"signals": signals | {"similarity": max(similarity, signals["similarity"])}}
            )
        return closer

    def has_embedder(self) -> bool:
        try:
            self.searcher.models.query_vector(self.task)
        except ModelError:
            return False
        return True

    def event_types(self) -> frozenset[str]:
        """Those in the index, which knows them without reading every event."""
        return frozenset(self._catalog().types.numbers) - {""}

    def count(self, kind: str) -> int:
        """The passages in scope."""
        return int(self._catalog().select(self._filter(kind)).sum())

    def fitting(self, hits: dict[str, Hit], least: float) -> dict[str, float]:
        """The refs that fit, best first, each with its fit lowered by how often it has misled."""
        refs = [ref for ref, hit in hits.items() if fit(hit) >= least]
        if not refs:
            return {}
        with self.reading() as connection:
            trusts = credit.trusts(connection, refs)
        worth = {ref: fit(hits[ref]) * trusts[ref] ** 2 for ref in refs}
        return dict(sorted(worth.items(), key=lambda pair: -pair[1]))

    def reading(self) -> AbstractContextManager[Connection]:
        return self.database.read()

    def say(self, name: str, *values: object) -> str:
        return label(self.language, name, *values)

    def _filter(self, kind: str, **narrowing: Any) -> Filter:
        return Filter({kind: self.bases if kind == "document" else self.scope.departments}, self.now, **narrowing)

    def _hits(self, text: str, kind: str, limit: int, **narrowing: Any) -> list[Hit]:
        wanted, mode = self._filter(kind, **narrowing), self.settings.search.mode
        result = self.searcher.search(Query(text, wanted, limit, 0.0, mode, rerank=False, graph=False))
        self.notices += result.notices
        return result.hits

    def _catalog(self) -> Catalog:
        def read(index: Index) -> Catalog:
            index.catch_up()
            with index.database.read() as connection:
                return index.catalog(connection)

        return self.searcher.location.use(read)


@lru_cache(1024)
def _vector(embed: Callable[[list[str]], Floats], text: str) -> Floats:
    return embed([text])


def attribution(author: str, at: datetime) -> str:
    return f"{shorten(one_line(author), 60)}, {at.date()}"


def names_in(refs: dict[str, Any]) -> list[str]:
    return [ref.partition(":")[2] for ref in refs]


def ids_in(refs: dict[str, Any]) -> list[int]:
    return [int(name) for name in names_in(refs)]
