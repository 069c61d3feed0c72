"""Whether a claim fits the provisions that it cites, judged against the others in the same law.

No score tells that alone: a loose paraphrase of the right article scores less than a near copy of its neighbour.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from legajo.tasks.gate.shelf import OpenLaw, Shelf

# Fitted with the default models on the `tune` split of benchmarks/labels/statements.jsonl.
RERANK_WEIGHT, SIMILARITY_WEIGHT, OVERLAP_WEIGHT = 0.4, 15.0, 0.5
WRONG_LEAD, DOUBTFUL_LEAD = 2.5, 1.2
PLAUSIBLE, UNRELATED = 6.0, 2.0

RIVALS_RERANKED = 3
_BY_MEANING, _BY_WORDS = 4, 3


@dataclass(frozen=True)
class Support:
    law: OpenLaw
    key: str
    score: float
    """Between two provisions, the difference is the log of the odds that a claim is about the higher one."""


@dataclass(frozen=True)
class Fit:
    grade: Literal["fits", "doubtful", "wrong"]
    better: Support | None = None


@dataclass(frozen=True)
class _Candidate:
    law: OpenLaw
    key: str
    window: str
    score: float


class Weighing:
    """One claim against any number of provisions. Raises `ModelError` if a model cannot be had."""

    def __init__(self, claim: str, shelf: Shelf) -> None:
        self._claim, self._shelf, self._models = claim, shelf, shelf.models
        self._vector = self._models.query_vector(claim)
        self._reranker = self._models.reranker()
        self._overlaps: dict[int, dict[int, float]] = {}
        self._nearest: dict[int, list[int]] = {}

    def support(self, law: OpenLaw, keys: Collection[str]) -> Support:
        """That of the best of these provisions."""
        keys = keys if len(keys) <= 3 else (self._likeliest(law, keys) or list(keys)[:3])
        return self._best([self._candidate(law, key) for key in keys], 2)

    def fit(self, cited: Support, others: Collection[str]) -> Fit:
        """`others` are cited too, and so are no rivals."""
        law = cited.law
        open_keys = {key for key in law.statute.windows_of if key != cited.key and key not in others}
        keys = dict.fromkeys([*self._likeliest(law, open_keys), *(k for k in _neighbours(cited) if k in open_keys)])
        rival = self._best([self._candidate(law, key) for key in keys], RIVALS_RERANKED) if keys else None
        if cited.score < PLAUSIBLE and (rival is None or rival.score < PLAUSIBLE):
            rival = max(filter(None, [rival, self._elsewhere(law)]), key=lambda one: one.score, default=None)
        lead = rival.score - cited.score if rival and rival.score >= PLAUSIBLE else 0
        if lead > DOUBTFUL_LEAD:
            return Fit("wrong" if lead > WRONG_LEAD else "doubtful", rival)
        return Fit("doubtful" if cited.score < UNRELATED else "fits")

    def _elsewhere(self, law: OpenLaw) -> Support | None:
        found = {
            (other.id, other.statute.windows[number].key): other
            for other, number in self._shelf.nearest(self._claim)
            if other.statute is not law.statute
        }
        return self._best([self._candidate(other, key, ()) for (_, key), other in found.items()], 1) if found else None

    def _likeliest(self, law: OpenLaw, keys: Collection[str]) -> list[str]:
        overlap = self._overlap(law)

        def first(numbers: Sequence[int], count: int) -> list[str]:
            ranked = dict.fromkeys(law.statute.windows[number].key for number in numbers)
            return [key for key in ranked if key in keys][:count]

        by_words = sorted(overlap, key=overlap.__getitem__, reverse=True)
        return list(dict.fromkeys([*first(self._near(law), _BY_MEANING), *first(by_words, _BY_WORDS)]))

    def _candidate(self, law: OpenLaw, key: str, near: Collection[int] | None = None) -> _Candidate:
        """A long provision is read where it opens, and where its words or its meaning are nearest to the claim."""
        overlap, numbers = self._overlap(law), law.statute.windows_of[key]
        nearest = self._near(law) if near is None else near
        likeliest = sorted(numbers, key=lambda number: -overlap.get(number, 0) - 2 * (number in nearest))
        numbers = list(dict.fromkeys([numbers[0], *likeliest[:2]]))
        texts = [law.statute.windows[number].text for number in numbers]
        similarities = self._models.similarity(law.statute.vectors(numbers, self._models.embedder()) @ self._vector)
        overlaps = [overlap.get(number, 0) for number in numbers]
        best = max(range(len(texts)), key=lambda n: 20 * similarities[n] + overlaps[n])
        score = SIMILARITY_WEIGHT * float(similarities.max()) + OVERLAP_WEIGHT * max(overlaps)
        return _Candidate(law, key, texts[best], score)

    def _best(self, candidates: list[_Candidate], reranked: int) -> Support:
        top = sorted(candidates, key=lambda candidate: -candidate.score)[:reranked]
        logits = self._reranker.score(self._claim, [candidate.window for candidate in top])
        scored = [Support(c.law, c.key, c.score + RERANK_WEIGHT * logit) for c, logit in zip(top, logits, strict=True)]
        return max(scored, key=lambda support: support.score)

    def _overlap(self, law: OpenLaw) -> dict[int, float]:
        if law.id not in self._overlaps:
            self._overlaps[law.id] = law.statute.overlap(self._claim)
        return self._overlaps[law.id]

    def _near(self, law: OpenLaw) -> list[int]:
        if law.id not in self._nearest:
            self._nearest[law.id] = [number for _, number in self._shelf.nearest(self._claim, law)]
        return self._nearest[law.id]


def _neighbours(cited: Support) -> list[str]:
    keys = list(cited.law.statute.windows_of)
    position = keys.index(cited.key)
    return keys[max(0, position - 2) : position + 3]
