"""Legal references: the law is in a base, the provision exists, and the claim fits it.

The fit is judged against the other provisions of the same law. No score tells it alone: a loose paraphrase of the right
article scores less than a near copy of its neighbour.
"""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from legajo.core.text import fold, one_line, shorten
from legajo.errors import ModelError
from legajo.gate.cited import Lookup
from legajo.gate.prose import Claim, Prose, claims, substance
from legajo.gate.statutes import LawLibrary, OpenLaw
from legajo.gate.verdict import Checked, Finding, Severity
from legajo.gate.working import figures_in, repeats
from legajo.legal import Reference, describe_provision, find_references

# A conditional logit over a law's provisions, fitted with the default models on the `tune` split of
# benchmarks/labels/statements.jsonl. Shared words help to find candidates, and add nothing once the reranker has read.
_RERANK, _SIMILARITY, _LENGTH = 1.15, 10.0, 0.8
_QUICK_SIMILARITY, _QUICK_OVERLAP = 28.0, 0.9
# What a rival must lead by. The next provision needs the least, and one that is `FAR` or more away needs 4.5.
DOUBTFUL_LEAD, WRONG_LEAD, OTHER_LAW_LEAD = 1.0, 1.5, 7.0
FAR = 20
_CLOSE_CALL, _ELSEWHERE_LEAD, _CLEAR_LEAD = 2.0, 2.5, 6.0
# Levels of support.
BEYOND_DOUBT, STRONG, GOOD, PLAUSIBLE, UNRELATED, ALIEN = 11.0, 5.0, 2.0, -1.0, -3.0, -8.0

_BY_MEANING, _BY_WORDS, _NEIGHBOURS = 4, 3, 2
_RIVALS_RERANKED = 4

MAX_WEIGHED = 300
MAX_LISTED = 8
_SAYS_SO = re.compile(r"\b(?:derogad|suprimid|anulad|sin contenido|ya no (?:esta|rige)|repealed|no longer in force)")
_FORMER = re.compile(r"\b(?:antiguos?|anterior(?:es)?|entonces vigentes?|former|old) *$")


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
    windows: list[str]
    """Likeliest first."""
    similarity: float
    quick_score: float


class Weighing:
    """One claim against any number of provisions. Raises `ModelError` if a model cannot be had."""

    def __init__(self, claim: str, library: LawLibrary) -> None:
        self._claim, self._library, self._models = claim, library, library.models
        self._vector = self._models.query_vector(claim)
        self._reranker = self._models.reranker()
        self._logits: dict[str, float] = {}
        self._overlaps: dict[int, dict[int, float]] = {}
        self._nearest: dict[int, list[int]] = {}

    def support(self, law: OpenLaw, keys: Collection[str]) -> Support:
        """That of the best of these provisions."""
        keys = keys if len(keys) <= 3 else (self._likeliest(law, keys) or list(keys)[:3])
        return self._ranked([self._candidate(law, key) for key in keys], 3)[0]

    def fit(self, cited: Support, others: Collection[str], *, applied: bool) -> Fit:
        """`others` are cited too, and so are no rivals. Only a strong rival counts against an `applied` claim."""
        if cited.score >= BEYOND_DOUBT:
            return Fit("fits")
        law, kind = cited.law, cited.key.partition(" ")[0]
        open_keys = {key for key in law.statute.windows_of if key.startswith(kind)} - {cited.key, *others}
        keys = dict.fromkeys([*self._likeliest(law, open_keys), *(k for k in _neighbours(cited) if k in open_keys)])
        rivals = self._ranked([self._candidate(law, key) for key in keys], _RIVALS_RERANKED)
        cited, rivals = self._read_closely(cited, rivals)
        rival = rivals[0] if rivals else cited
        if max(cited.score, rival.score) < GOOD and not applied:
            other = self._elsewhere(law)
            if other and other.score > max(GOOD, cited.score + OTHER_LAW_LEAD, rival.score + _ELSEWHERE_LEAD):
                return Fit("wrong", other)
        if rival.score - cited.score > DOUBTFUL_LEAD and rival.score >= (STRONG if applied else PLAUSIBLE):
            wrong = odds_against(cited, rivals) > 1 and not _defers_to(cited, rival.key)
            return Fit("wrong" if wrong else "doubtful", rival)
        if applied or cited.score >= UNRELATED:
            return Fit("fits")
        return Fit("wrong" if cited.score < ALIEN and substance(self._claim) >= 3 else "doubtful")

    def _read_closely(self, cited: Support, rivals: list[Support]) -> tuple[Support, list[Support]]:
        """More of a long provision is read before it is blamed, and more of its rivals if the call is close."""

        def again(support: Support) -> Support:
            return self._score(self._candidate(support.law, support.key, size=10), windows=4)

        best = rivals[0].score if rivals else -math.inf
        if cited.score >= max(GOOD, best + _CLOSE_CALL):
            return cited, rivals
        cited = again(cited)
        if -_CLOSE_CALL < best - cited.score < _CLEAR_LEAD:
            rivals = sorted([*map(again, rivals[:2]), *rivals[2:]], key=lambda support: -support.score)
        return cited, rivals

    def _elsewhere(self, law: OpenLaw) -> Support | None:
        candidates = {
            (other.id, key): self._candidate(other, key, near=[number])
            for other, number in self._library.nearest(self._claim, country=law.country)
            if other.statute is not law.statute and (key := other.statute.windows[number].key)
        }
        return next(iter(self._ranked(list(candidates.values()), 2)), None)

    def _likeliest(self, law: OpenLaw, keys: Collection[str]) -> list[str]:
        def first(numbers: Iterable[int], count: int) -> list[str]:
            ranked = dict.fromkeys(law.statute.windows[number].key for number in numbers)
            return [key for key in ranked if key in keys][:count]

        overlap = self._overlap(law)
        by_words = sorted(overlap, key=lambda number: (-overlap[number], number))
        return list(dict.fromkeys([*first(self._near(law), _BY_MEANING), *first(by_words, _BY_WORDS)]))

    def _candidate(self, law: OpenLaw, key: str, size: int = 2, near: Collection[int] | None = None) -> _Candidate:
        """A long provision is read where it opens, and where its words or its meaning are nearest to the claim."""
        overlap, numbers = self._overlap(law), law.statute.windows_of[key]
        if len(numbers) > size + 1:
            nearest = self._near(law) if near is None else near
            likeliest = sorted(numbers, key=lambda number: -overlap.get(number, 0) - 2 * (number in nearest))
            numbers = list(dict.fromkeys([numbers[0], *likeliest[:size]]))
        similarities = self._models.similarity(law.statute.vectors(numbers, self._models.embedder()) @ self._vector)
        quick = {
            law.statute.windows[number].text: _QUICK_SIMILARITY * similarity + _QUICK_OVERLAP * overlap.get(number, 0)
            for number, similarity in zip(numbers, similarities.tolist(), strict=True)
        }
        windows = sorted(quick, key=quick.__getitem__, reverse=True)
        return _Candidate(law, key, windows, float(similarities.max()), quick[windows[0]])

    def _ranked(self, candidates: list[_Candidate], reranked: int) -> list[Support]:
        top = sorted(candidates, key=lambda candidate: -candidate.quick_score)[:reranked]
        self._rerank(candidate.windows[0] for candidate in top)
        return sorted(map(self._score, top), key=lambda support: -support.score)

    def _score(self, candidate: _Candidate, windows: int = 1) -> Support:
        """A long provision has more chances to resemble a claim by accident, and pays for them."""
        self._rerank(read := candidate.windows[:windows])
        length = math.log(len(candidate.law.statute.windows_of[candidate.key]))
        score = _RERANK * max(map(self._logits.__getitem__, read)) + _SIMILARITY * candidate.similarity
        return Support(candidate.law, candidate.key, score - _LENGTH * length)

    def _rerank(self, windows: Iterable[str]) -> None:
        if unread := [window for window in windows if window not in self._logits]:
            self._logits.update(zip(unread, self._reranker.score(self._claim, unread), strict=True))

    def _overlap(self, law: OpenLaw) -> dict[int, float]:
        if law.id not in self._overlaps:
            self._overlaps[law.id] = law.statute.overlap(self._claim)
        return self._overlaps[law.id]

    def _near(self, law: OpenLaw) -> list[int]:
        if law.id not in self._nearest:
            self._nearest[law.id] = [number for _, number in self._library.nearest(self._claim, law)]
        return self._nearest[law.id]


def odds_against(cited: Support, rivals: Iterable[Support]) -> float:
    """Return the odds that the claim is about one of the rivals instead.

    A wrong number is most often a near miss, while among a whole law some distant provision leads by chance.
    """
    keys = list(cited.law.statute.windows_of)
    return sum(
        math.exp(rival.score - cited.score - WRONG_LEAD) / min(FAR, abs(keys.index(rival.key) - keys.index(cited.key)))
        for rival in rivals
    )


def _neighbours(cited: Support) -> list[str]:
    keys = list(cited.law.statute.windows_of)
    position = keys.index(cited.key)
    return keys[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]


def _defers_to(cited: Support, key: str) -> bool:
    """A provision that only says "article 25 applies" is rightly cited for what article 25 says."""
    text = cited.law.statute.text(cited.key)
    return len(text) < 300 and any(key in ref.provisions and not ref.law for ref in find_references(text))


class ReferenceCheck:
    def __init__(self, prose: Prose, lookups: Mapping[Reference, Lookup], library: LawLibrary) -> None:
        self._prose, self._lookups, self._library = prose, lookups, library
        self._weighings: dict[str, Weighing] = {}
        self._unchecked: set[str] = set()

    def __call__(self) -> Iterator[Finding | Checked]:
        for claim in claims(self._prose):
            live: list[tuple[Reference, OpenLaw, list[str]]] = []
            all_found = True
            for reference in filter(self._lookups.__contains__, claim.references):
                lookup = self._lookups[reference]
                if not lookup.laws:
                    all_found = False
                    yield from self._not_checked(reference, _no_such_law(lookup.name))
                    continue
                # Where a name fits several laws, the reference is right if it is right in any.
                readings = [(law, *self._locate(claim, reference, law)) for law in lookup.laws]
                fewest = min(len(faults) for *_, faults in readings)
                readings = [reading for reading in readings if len(reading[2]) == fewest]
                yield Checked(reference.start, reference.end)
                yield from readings[0][2]
                live += [(reference, law, keys) for law, keys, _ in readings if keys]
            if live and claim.text and not self._is_history(claim):
                yield from self._subject(claim, live, sure=all_found and not claim.borrowed)

    def _locate(self, claim: Claim, reference: Reference, law: OpenLaw) -> tuple[list[str], list[Finding]]:
        """The cited provisions that are in force, and what is wrong with the rest."""
        statute, located = law.statute, reference.locate(law.statute.provisions)
        live = [key for key in located.values() if key and not statute.repealed(key)]
        ends = (reference.provisions[0], reference.provisions[-1])
        faults = []
        for cited, key in () if self._is_history(claim) else located.items():
            if reference.is_range and cited not in ends:
                continue
            if key is None:
                kind = cited.partition(" ")[0]
                # A base may hold a law without its closing provisions, or number it in another way.
                same_kind = any(other.startswith(kind) for other in statute.provisions)
                message = f"{self._name(reference)} has no {describe_provision(cited)}."
                faults.append(self._absent(claim, reference, law, message, "error" if same_kind else "warning"))
            elif statute.repealed(key) and not (reference.is_range and live):
                message = f"{describe_provision(key).capitalize()} of {self._name(reference)} is repealed."
                faults.append(self._absent(claim, reference, law, message, "error"))
            elif reference.paragraph and key == cited:
                faults += self._paragraph(reference, law, key)
        return live, faults[:5]

    def _paragraph(self, reference: Reference, law: OpenLaw, key: str) -> Iterator[Finding]:
        provisions = law.statute.provisions[key]
        numbered = max(provision.numbered_paragraphs for provision in provisions)
        # "Párrafo tercero" counts the blocks of text, whatever their numbers.
        counts_blocks = not numbered or "parr" in fold(self._prose.text[max(0, reference.start - 25) : reference.end])
        count = max(numbered, *(provision.paragraphs for provision in provisions)) if counts_blocks else numbered
        if int(reference.paragraph) > count:
            message = (
                f"{describe_provision(key).capitalize()} of {self._name(reference)} has no paragraph "
                f"{reference.paragraph}: it has {count}. Read it, and correct the number."
            )
            yield self._finding(reference, "error" if numbered else "warning", message)

    def _absent(self, claim: Claim, reference: Reference, law: OpenLaw, message: str, severity: Severity) -> Finding:
        better = None
        if claim.text and law.statute.windows_of and len(self._weighings) < MAX_WEIGHED:
            try:
                best = self._weighing(claim).support(law, law.statute.windows_of)
                better = best if best.score >= PLAUSIBLE else None
            except ModelError:
                pass  # The fault stands without a suggestion.
        return self._finding(reference, severity, message, better, law)

    def _subject(
        self, claim: Claim, live: list[tuple[Reference, OpenLaw, list[str]]], *, sure: bool
    ) -> Iterator[Finding]:
        """Provisions that are cited together need only support the claim between them."""
        first = live[0][0]
        if len(self._weighings) >= MAX_WEIGHED and claim.text not in self._weighings:
            reason = f"The subject of the first {MAX_WEIGHED} references was checked. Check the rest apart."
            yield from self._not_checked(first, reason)
            return
        try:
            weighing = self._weighing(claim)
            supports = [
                (weighing.support(law, part), reference)
                for reference, law, keys in live[:MAX_LISTED]
                for part in ([keys] if reference.is_range or len(keys) > MAX_LISTED else [[key] for key in keys])
            ]
            best, reference = max(supports, key=lambda pair: pair[0].score)
            together = {key for _, law, keys in live if law.id == best.law.id for key in keys}
            fit = weighing.fit(best, together, applied=claim.applies)
        except ModelError as error:
            reason = f"The cited provisions exist, but whether they are about what is claimed was not checked. {error}"
            yield from self._not_checked(first, reason)
            return
        if fit.grade != "fits":
            sure = sure and fit.grade == "wrong" and not _alone_gives_the_figure(claim, best, fit.better)
            yield self._misfit(claim, reference, best, fit.better, sure=sure)
            return
        for support, listed in supports:
            ambiguous = len(self._lookups[listed].laws) > 1
            if support.score < min(PLAUSIBLE, best.score - OTHER_LAW_LEAD) and not (ambiguous or claim.borrowed):
                yield self._misfit(claim, listed, support, None, sure=False)

    def _misfit(
        self, claim: Claim, reference: Reference, cited: Support, better: Support | None, *, sure: bool
    ) -> Finding:
        message = (
            f"{describe_provision(cited.key).capitalize()} of {self._name(reference)} "
            f'("{cited.law.statute.subject(cited.key)}") {"is not" if sure else "may not be"} about '
            f'"{shorten(claim.text, 120).rstrip(".")}".'
        )
        return self._finding(reference, "error" if sure else "warning", message, better, cited.law)

    def _weighing(self, claim: Claim) -> Weighing:
        if claim.text not in self._weighings:
            self._weighings[claim.text] = Weighing(claim.text, self._library)
        return self._weighings[claim.text]

    def _is_history(self, claim: Claim) -> bool:
        """The sentence itself says that the provision is no longer in force."""
        start = claim.references[0].start
        near = fold(self._prose.text[max(0, start - 25) : start])
        end = claim.references[-1].end
        return bool(_FORMER.search(near) or _SAYS_SO.search(f"{near} {fold(self._prose.text[end : end + 40])}"))

    def _name(self, reference: Reference) -> str:
        return one_line(self._lookups[reference].name)

    def _not_checked(self, reference: Reference, reason: str) -> Iterator[Finding]:
        if reason not in self._unchecked:
            self._unchecked.add(reason)
            yield self._prose.finding((reference.start, reference.end), "not checked", reason)

    def _finding(
        self,
        reference: Reference,
        severity: Severity,
        message: str,
        better: Support | None = None,
        law: OpenLaw | None = None,
    ) -> Finding:
        suggestion = None
        if better and law:
            suggestion = describe_provision(better.key) + ("" if better.law.id == law.id else f" of {better.law.title}")
            subject = better.law.statute.subject(better.key)
            message += f' A better fit is {suggestion} ("{subject}"): read it, and cite it if it is the one.'
        elif law:
            message += " Search the law for the right one, or drop the reference."
        if self._lookups[reference].assumed:
            severity, message = "warning", f"{message} If another law is meant, name it."
        return self._prose.finding((reference.start, reference.end), severity, message, suggestion)


def _alone_gives_the_figure(claim: Claim, cited: Support, rival: Support | None) -> bool:
    """A term or an amount that the cited provision has, and its rival lacks, speaks for it more than words do."""
    claimed = [figure for figure in figures_in(claim.text) if figure.unit and figure.values != {1}]

    def gives(support: Support) -> bool:
        stated = [figure for figure in figures_in(support.law.statute.text(support.key)) if figure.unit]
        return all(any(repeats(figure, given, "") for given in stated) for figure in claimed)

    return bool(claimed and rival and gives(cited) and not gives(rival))


def _no_such_law(name: str) -> str:
    if not name:
        return "A provision is cited with no law, so it was not checked. Name the law."
    return f'"{one_line(name)}" is in none of the bases, so references to it were not checked. Add it, or an alias.'
