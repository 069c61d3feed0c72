"""What a search is asked, and the passages that it is considering."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from legajo.config import Mode
from legajo.search.index.catalog import Filter, Mask
from legajo.search.index.postings import Floats, Slots, largest
from legajo.search.retriever import Retriever
from legajo.search.tuning import Tuning
from legajo.storage.transaction import AnyRow

_QUESTION_MARKS = "?¿？"
SHORT_QUERY_WORDS = 4
_QUESTION_WORD = re.compile(
    r"(?i)\s*(?:wh(?:o|om|ose|at|en|ere|ich|y)|how|qu[eé]|qui[eé]n|cu[aá](?:l|ndo|nt\w+)|d[oó]nde|c[oó]mo)\b"
)
_ASKS_WHAT_IS_KNOWN = re.compile(
    r"(?i)[\s¿]*(?:qu[eé] (?:sabemos|sabes|se sabe|recuerdas|tenemos|hay) (?:del?|sobre|acerca del?)"
    r"|(?:h[aá]blame|cu[eé]ntame) (?:del?|sobre)"
    r"|what do (?:we|you) (?:know|remember|have) (?:about|on)|tell me about) (?=\w)"
)


def asks_what_is_known(text: str) -> bool:
    return _ASKS_WHAT_IS_KNOWN.match(text) is not None


def subject_of(text: str) -> str:
    """Return what a query asks about. "What do we know about Acme?" asks for all that names Acme.

    A few words mean the same with a question mark or without, though the models would rate them apart.
    """
    opening = _ASKS_WHAT_IS_KNOWN.match(text)
    if opening:
        return text[opening.end() :].rstrip("?. \n")
    return text.strip(_QUESTION_MARKS + " \n") if len(text.split()) <= SHORT_QUERY_WORDS else text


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
    favoured: frozenset[int] = frozenset()
    """The ids of documents that fit some of the query's words by what they are, and need not contain them."""
    demoted: frozenset[int] = frozenset()
    """The ids of documents that are about something else than what is asked, however alike their words are."""
    named: tuple[str, ...] = ()
    """Anchors of passages that the query asks for by name. They come first."""
    is_a_name: bool = False
    """The text is a name or a ref, so a passage that lacks it is no answer, however similar."""
    learned_in: frozenset[str] | None = frozenset()
    """The departments whose answered questions and finished tasks count. None stands for all."""
    follow: Callable[[str], list[str]] = lambda link: [link]
    """From a link to the anchors that it stands for, where only the source can tell."""

    @property
    def asks(self) -> bool:
        """It is a question, and not a statement or a list of words."""
        return any(mark in self.text for mark in _QUESTION_MARKS) or bool(_QUESTION_WORD.match(self.text))

    @property
    def expanded(self) -> str:
        return f"{self.text} ({', '.join(self.synonyms)})" if self.synonyms else self.text


# Gathering starts again when copies took up places, but not for ever.
GATHERING_ROUNDS = 4
TERMS_OF_A_SENTENCE = 10
# With no vector to compare, the words in common stand in for it.
SIMILARITY_PER_COVERAGE = 0.6


@dataclass
class Candidate:
    slot: int
    signals: dict[str, float]
    similarity: float
    """To the query, or what stands in for it where there is no vector."""
    centred: float
    """The same, without what any question has in common with any passage. It tells relevance, and does not rank."""
    score: float
    """Not relative to the other candidates: the same score means the same in any search."""
    via: str | None = None
    relevance: float = 0.0

    def gain(self, signal: str, amount: float) -> None:
        self.score += amount
        self.signals[signal] = self.signals.get(signal, 0.0) + amount


@dataclass
class Pool:
    """`vector` is None in a search by keyword. Everything that enters has passed `mask`, which holds the scope."""

    retriever: Retriever
    query: Query
    vector: Floats | None
    tuning: Tuning
    candidates: dict[int, Candidate] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.index, self.catalog = self.retriever.index, self.retriever.catalog
        self.mask = self.catalog.select(self.query.filter)
        self.keyword = self.retriever.keywords(self.mask, self.index.analyser.terms(self.query.expanded))
        self.weights = self.tuning.weights
        self._embedded = self.retriever.embedded

    @cached_property
    def documents(self) -> Mask:
        return self.catalog.shelves.where(lambda shelf: shelf[0] == "document")

    @property
    def pending(self) -> int:
        return 0 if self.vector is None else int(np.count_nonzero(self.mask & ~self._embedded))

    def gather(self, among: Mask, count: int) -> None:
        """Take in the best by keyword and the best by vector. Of a passage's copies, only the best is kept."""
        copy = self.catalog.numbers["copy"]
        for _ in range(GATHERING_ROUNDS):
            self._take_best(among, count)
            kept: dict[int, int] = {}
            repeated = []
            for slot in (candidate.slot for candidate in self.best()):
                if copy[slot] and kept.setdefault(copy[slot], slot) != slot:
                    repeated.append(copy[slot])
                    del self.candidates[slot]
            if len(repeated) < count // 2:
                return
            among = among & ~np.isin(copy, repeated)

    def _take_best(self, among: Mask, count: int) -> None:
        if self.query.mode != "semantic":
            self.add(self._best_by_keyword(among, count))
        elif self.pending:
            self.add(self._best_by_keyword(among & ~self._embedded, count))
        if self.vector is not None:
            self.add(self.retriever.nearest(self.vector[None], self.query.filter, among, [count]).tolist())

    def add(self, wanted: Iterable[int]) -> list[Candidate]:
        """The candidates for those of these slots that are in scope, scored if they are new."""
        in_scope = [slot for slot in wanted if self.mask[slot]]
        new = np.array(sorted(set(in_scope) - self.candidates.keys()), np.intp)
        for slot, (similarity, centred) in zip(new.tolist(), self._similarities(new).tolist(), strict=True):
            self.candidates[slot] = self._scored(slot, similarity, centred)
        return [self.candidates[slot] for slot in in_scope]

    def best(self, count: int | None = None) -> list[Candidate]:
        return sorted(self.candidates.values(), key=lambda candidate: (-candidate.score, candidate.slot))[:count]

    def rows(self, candidates: Sequence[Candidate]) -> list[AnyRow]:
        return self.retriever.rows([candidate.slot for candidate in candidates])

    def holders(self, terms: Iterable[str], sign: str = "") -> dict[str, Slots]:
        """The slots in scope that have each term or, under a `sign`, each anchor or link."""
        return self.retriever.holders(self.mask, terms, sign)

    def _best_by_keyword(self, among: Mask, count: int) -> list[int]:
        found = np.flatnonzero((self.keyword.scores > 0) & among)
        best: list[int] = found[largest(self.keyword.scores[found], count)].tolist()
        return best

    def _similarities(self, new: Slots) -> Floats:
        """Return a row for each slot, with its plain and its centred similarity. They are NaN with no vector."""
        similarities = np.full((len(new), 2), np.nan, np.float32)
        if self.vector is not None and (ready := self._embedded[new]).any():
            models, vectors = self.retriever.models, self.retriever.vectors(new[ready], len(self.vector))
            slope, shift = models.similarity_line
            similarities[ready, 0] = slope * models.similarity(vectors @ self.vector) + shift
            similarities[ready, 1] = slope * models.centred_cosines(self.vector, vectors)
        return np.minimum(similarities, 1)

    def _scored(self, slot: int, similarity: float, centred: float) -> Candidate:
        keyword, coverage = float(self.keyword.scores[slot]), float(self.keyword.coverage[slot])
        signals = {"keyword": keyword, "coverage": coverage}
        if np.isnan(similarity):
            similarity = centred = SIMILARITY_PER_COVERAGE * (keyword if self.vector is None else coverage)
        else:
            signals["similarity"] = similarity
        candidate = Candidate(slot, signals, similarity, centred, score=similarity)
        if self.query.mode != "semantic":
            # BM25 is a share of the query's whole weight, so it counts for little when little of the query matched.
            candidate.score += self.weights.keyword * keyword
            if coverage > 0.999:
                candidate.gain("words", self.weights.all_words)
        shortness = 1 - int(self.catalog.numbers["length"][slot]) / TERMS_OF_A_SENTENCE
        if shortness > 0 and coverage < 1 and "similarity" in signals:
            candidate.gain("few words", -self.weights.few_words * shortness * (1 - coverage))
        if self.catalog.numbers["aside"][slot]:
            candidate.gain("aside", -self.weights.aside)
        return candidate
