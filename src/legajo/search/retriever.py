"""One snapshot of the index, which answers many queries by keyword and by meaning.

Search and the brief both rank what it gives. Keyword scores take their statistics from the searched scope alone.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, func, select

from legajo.search.feed import OPENING_CHARS
from legajo.search.index import postings
from legajo.search.index.catalog import Catalog, Filter, Mask, passages, slots
from legajo.search.index.index import Index
from legajo.search.index.postings import Entries, Floats, Slots, largest
from legajo.search.model_loader import SearchModels
from legajo.storage.transaction import AnyRow, batches

K1, B = 1.2, 0.75
Counts = TypeVar("Counts", float, NDArray[Any])


@dataclass(frozen=True)
class KeywordMatch:
    """The arrays have a value for every slot."""

    scores: Floats
    """BM25 as a share of the query's whole weight: 1 for a passage of average length with each term once."""
    coverage: Floats
    """The share of the query's weight that is in the passage."""
    weights: dict[str, float]
    holders: dict[str, Slots]
    """The slots in scope that have each term."""

    def share(self, terms: Collection[str], slots: Slots) -> Floats:
        """For each of `slots`, the share of these terms' weight that it has."""
        held = np.zeros_like(self.scores)
        for term in self.holders.keys() & terms:
            held[self.holders[term]] += self.weights[term]
        return held[slots] / (sum(self.weights[term] for term in terms) or 1.0)


def idf(passages_with_term: int, passages: int) -> float:
    """Lucene's form, which is never negative."""
    return math.log(1 + (passages - passages_with_term + 0.5) / (passages_with_term + 0.5))


def saturated(count: Counts, length: Counts, average: float, k1: float, b: float) -> Counts:
    """Return BM25's weight for a term that occurs `count` times in a text of this length."""
    weight: Counts = count * (k1 + 1) / (count + k1 * (1 - b + b / average * length))
    return weight


def match(entries: Entries, catalog: Catalog, mask: Mask, terms: Sequence[str]) -> KeywordMatch:
    """Score the passages in `mask`. `entries` has the postings of those of the terms that occur."""
    holders_by_term = {}
    scores, coverage = np.zeros((2, catalog.size), np.float32)
    lengths = catalog.numbers["length"]
    total = int(np.count_nonzero(mask))
    average = max(float(lengths.sum(where=mask)) / max(total, 1), 1.0)
    # A term that is nowhere weighs as the rarest that could be somewhere.
    weights = dict.fromkeys(terms, idf(1, max(total, 1)))
    for term, (holders, counts) in entries.items():
        in_scope = mask[holders]
        holders, counts = holders[in_scope], counts[in_scope].astype(np.float32)
        weight = weights[term] = idf(max(len(holders), 1), max(total, 1))
        scores[holders] += weight * saturated(counts, lengths[holders], average, K1, B)
        coverage[holders] += weight
        holders_by_term[term] = holders
    whole = sum(weights.values()) or 1.0
    return KeywordMatch(scores / whole, coverage / whole, weights, holders_by_term)


BEST_FOR_EACH_PART = 4
_ROWS = (
    select(passages, slots.c.kind, slots.c.owner, slots.c.at, slots.c.valid_from, slots.c.valid_until)
    .join(slots, slots.c.id == passages.c.id)
    .where(passages.c.id.in_(bindparam("slots", expanding=True)))
)


@dataclass(frozen=True)
class Probe:
    """A text as the index compares it."""

    terms: list[str]
    vector: Floats | None


class Match(NamedTuple):
    """How one passage compares with a text, and with each of that text's parts."""

    slot: int
    item_id: int
    similarities: Sequence[float] | None
    """To the whole and then to each part, from 0 for unrelated texts to 1. None where either has no vector."""
    coverages: Sequence[float]
    """The share of the whole's keywords, and then of each part's, that the passage has, weighed by their rarity."""


class Retriever:
    """It keeps what it has read, so that asking again about a term or a passage costs nothing."""

    def __init__(self, index: Index, connection: Connection, models: SearchModels, *, by_meaning: bool) -> None:
        self.index, self.models, self.by_meaning = index, models, by_meaning
        self.catalog = index.catalog(connection)
        self._connection = connection
        self._embedder = models.embedder().fingerprint if by_meaning else ""
        self.embedded = self.catalog.embedded_by(self._embedder)
        self._rows: dict[int, AnyRow] = {}
        self._entries: Entries = {}
        self._terms_read: set[str] = set()

    def compare(self, wanted: Filter, probes: Sequence[Probe]) -> "Comparison":
        """Compare the passages that `wanted` admits with a text. The probes are of the whole, and then of its parts."""
        return Comparison(self, wanted, probes)

    def keywords(self, mask: Mask, terms: Sequence[str]) -> KeywordMatch:
        """Score the passages in `mask` by BM25."""
        return match(self._postings(terms), self.catalog, mask, terms)

    def holders(self, mask: Mask, terms: Iterable[str], sign: str = "") -> dict[str, Slots]:
        """Return the slots in `mask` that have each term or, under a `sign`, each anchor or link."""
        found = self._postings([sign + term for term in terms])
        in_scope = {term.removeprefix(sign): held[mask[held]] for term, (held, _) in found.items()}
        return {term: held for term, held in in_scope.items() if len(held)}

    def nearest(self, queries: Floats, wanted: Filter, among: Mask, counts: Sequence[int]) -> Slots:
        """Return the slots that are among the nearest to any of the vectors. Each vector has its own count."""
        ready = among & self.embedded
        return self.index.vectors.nearest_to_each(self._connection, self._embedder, queries, wanted, ready, counts)

    def vectors(self, embedded: Slots, width: int) -> Floats:
        """Return the vectors of passages that have one."""
        return self.index.vectors.fetch(self._connection, self._embedder, embedded, width)

    def rows(self, wanted: Sequence[int]) -> list[AnyRow]:
        """Return the passages in these slots, with their text."""
        for batch in batches([slot for slot in wanted if slot not in self._rows]):
            self._rows.update((row.id, row) for row in self._connection.execute(_ROWS, {"slots": batch}))
        return [self._rows[slot] for slot in wanted]

    def openings(self, wanted: Sequence[int]) -> list[tuple[int, str]]:
        """Return each of these slots with the first characters of its text."""
        read = select(passages.c.id, func.substr(passages.c.text, 1, OPENING_CHARS))
        rows = (
            row for batch in batches(wanted) for row in self._connection.execute(read.where(passages.c.id.in_(batch)))
        )
        return [(slot, text) for slot, text in rows]

    def _postings(self, terms: Sequence[str]) -> Entries:
        if unread := set(terms) - self._terms_read:
            self._entries |= postings.read(self._connection, unread, self.catalog.size)
            self._terms_read |= unread
        return {term: self._entries[term] for term in terms if term in self._entries}


class Comparison:
    """The passages of one filter, beside one text."""

    def __init__(self, retriever: Retriever, wanted: Filter, probes: Sequence[Probe]) -> None:
        self._retriever, self._wanted, self._probes = retriever, wanted, probes
        self._mask = retriever.catalog.select(wanted)
        self._slots = np.flatnonzero(self._mask)
        self.size = len(self._slots)
        vectors = [probe.vector for probe in probes if probe.vector is not None]
        self._queries = np.stack(vectors) if vectors else None
        if self.size:
            self._keyword = retriever.keywords(self._mask, [term for probe in probes for term in probe.terms])

    def best(self, count: int) -> list[Match]:
        """Return the best by keyword and by meaning for the whole text, and a few more for each of its parts."""
        if self.size <= count:
            return self._matches(self._slots)
        scores = self._keyword.scores[self._slots]
        by_keyword = largest(scores, count)
        found = self._slots[by_keyword[scores[by_keyword] > 0]]
        if self._queries is not None:
            counts = [count] + [BEST_FOR_EACH_PART] * (len(self._queries) - 1)
            found = np.union1d(found, self._retriever.nearest(self._queries, self._wanted, self._mask, counts))
        return self._matches(found)

    def of_items(self, ids: Collection[int]) -> list[Match]:
        """Return every passage of these items."""
        item_ids = self._retriever.catalog.numbers["item_id"][self._slots]
        return self._matches(self._slots[np.isin(item_ids, list(ids))])

    def holding(self, terms: Iterable[str], most: int, sign: str = "") -> list[Match]:
        """Return the passages that have any of these terms. With too many, those of the newest items."""
        holders = self._retriever.holders(self._mask, terms, sign) if self.size else {}
        found = np.unique(np.concatenate([np.zeros(0, np.intp), *holders.values()]))
        return self._matches(found[largest(self._retriever.catalog.numbers["item_id"][found].astype(float), most)])

    def _matches(self, found: Slots) -> list[Match]:
        if not len(found):
            return []
        retriever = self._retriever
        coverages = np.column_stack([self._keyword.share(set(probe.terms), found) for probe in self._probes]).tolist()
        compared: dict[int, list[float]] = {}
        if self._queries is not None and len(ready := found[retriever.embedded[found]]):
            vectors = retriever.vectors(ready, self._queries.shape[1])
            similarities = retriever.models.similarity(np.vecdot(vectors[:, None], self._queries)).tolist()
            compared = dict(zip(ready.tolist(), similarities, strict=True))
        matches = []
        item_ids = retriever.catalog.numbers["item_id"][found].tolist()
        for slot, item_id, coverage in zip(found.tolist(), item_ids, coverages, strict=True):
            matches.append(Match(slot, item_id, compared.get(slot), coverage))
        return matches
