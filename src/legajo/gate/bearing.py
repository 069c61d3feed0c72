"""How a source bears on a claim: its nearest sentences, and the odds that they contradict or bear it out.

The entailment model reads only the few sentences that bear on the claim. Alone, it takes a tenth of right paraphrases
for contradictions and half for unsupported, and often misses one party put for the other. So its answers are weighed
with plain signs in the words (a denial, a direction, a party), by two logistic regressions. `python -m
benchmarks.gate.fit_support` refits them.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from legajo import lang
from legajo.core.text import boundary, fold, one_line
from legajo.gate.statutes import analyser_for
from legajo.lang import sentences
from legajo.lang.quantities import Quantity, quantities
from legajo.models.local import Inference
from legajo.search.index.postings import Floats

if TYPE_CHECKING:
    from legajo.search.model_loader import SearchModels


MAX_PIECE_CHARS = 800
PIECES_READ = 3
# How many pieces are compared by meaning: few where the claim's words lead to one, and many where they do not.
FEW_PIECES, MANY_PIECES = 12, 300
MAX_EMBEDDED = 2000
"""For one output. Past it, only a few are compared for each claim."""
_WORDS_LEAD_FROM = 0.5
_WEIGHT_OF_WORDS = 0.5
_MAX_LEAD_CHARS = 250
_ITEM = re.compile(r"\s*(?:[-*+•]|[a-zñ]\)|\d{1,2}\.?[ºª]\.?|\d{1,2}\))\s")
_LAYOUT = re.compile(r"^[\s>#*+•-]*(?:\d{1,2}\.?[.)ºª]\.?\s|[a-zñ]\)\s)?|\*\*")
# A line that was wrapped, as in text from a PDF or an email, goes on in lower case.
_WRAPPED = re.compile(r"(?<=[\w,]) ?\r?\n(?![a-zñ]\) )(?=[a-záéíóúñ])")

_SAID = lang.patterns("support")
_DENIAL = re.compile(rf"\b{_SAID.denial}\b")
_ONLY = re.compile(rf"\b{_SAID.only}\b")
_UP = re.compile(rf"\b{_SAID.up}")
_DOWN = re.compile(rf"\b{_SAID.down}")
_TO_BE = re.compile(rf"\b{_SAID.to_be}\b")
# The two sides of a contract, each by its usual names.
_NAMES = vars(lang.patterns("parties"))
_SIDES = [
    *[("landlord", "tenant"), ("employer", "employee"), ("seller", "buyer"), ("creditor", "debtor")],
    *[("insurer", "insured"), ("supplier", "customer"), ("licensor", "licensee"), ("claimant", "defendant")],
]
_PARTIES = [tuple(re.compile(rf"\b{_NAMES[side]}(?:e?s)?\b") for side in sides) for sides in _SIDES]
# What follows a party that has a duty, and one that has a right.
_STANDINGS = [re.compile(rf" {_SAID.duty}"), re.compile(rf" {_SAID.right}\b")]
_NEAR_WORDS = 4
_SAME_SENTENCE_FROM = 0.6

CONTRADICTED = {
    "base": -0.88,
    "nearest contradicts": 0.19,
    "passage contradicts": 0.36,
    "entailed": -0.25,
    "similarity": 5.11,
    "other direction": 2.59,
    "only the source denies": 0.76,
    "both deny": -1.75,
    "length of the source": -0.61,
    "law": 1.72,
}
UNSUPPORTED = {
    "base": -9.78,
    "entailed": -0.51,
    "similarity": -7.1,
    "coverage": -0.26,
    "unknown words": 3.58,
    "length of the source": 0.77,
    "unknown names": 1.03,
    "denies": -2.22,
    "several clauses": -1.78,
    "figures": -2.0,
    "law": -1.32,
}
# Log odds from which a finding rejects, and from which it warns.
CONTRADICTED_FROM, UNSUPPORTED_FROM, DOUBTFUL_FROM = 1.0, 0.5, -0.5
UNSUPPORTED_IN_A_LONG_SOURCE_FROM = 1.5
"""Three sentences of a long text may miss what bears a claim out, which is often spread over more."""
ENTAILED_FROM = 0.9
"""A claim that its nearest sentence entails with this probability is not weighed further."""

_UNRELATED_UNDER = 0.12
_SURE_ALONE_FROM = 0.9
_SUREST = 0.997
_SHORT_SOURCE_CHARS, _LONG_SOURCE_CHARS = 200, 8000
_READ_IN_PART_FROM_CHARS = 3000
_COVERAGE_OF_A_PARAPHRASE = 0.35

_CLAUSE_END = re.compile(rf";|, {_SAID.next_clause} ")
_CAUSE_OR_CLAUSE = re.compile(rf"{_CLAUSE_END.pattern}| {_SAID.because} ")
_NAME = re.compile(r"(?<=[\w,\"] )\"?[A-ZÁÉÍÓÚ]\w+")


@dataclass(frozen=True)
class Piece:
    source: str
    """How a finding calls the text that it is from: `source [2]`, `article 54 of ET`."""
    position: int
    text: str
    terms: frozenset[str]


@dataclass(frozen=True)
class Evidence:
    pieces: list[Piece]
    """The nearest to the claim, nearest first."""
    similarity: float
    """That of the most similar one to the claim."""
    terms: frozenset[str]
    """Those of the whole of the cited texts."""
    characters: int
    all_searched: bool
    """False if the texts were too long to compare every sentence by meaning, and words did not lead to one."""

    @property
    def passage(self) -> str:
        """The pieces together, in the order that they were written in."""
        return " ".join(piece.text for piece in sorted(self.pieces, key=lambda piece: (piece.source, piece.position)))


class Finder:
    """Finds evidence for the claims of one output. Raises `ModelError` if the embedder cannot be had."""

    def __init__(self, models: "SearchModels") -> None:
        self._models, self._embedder = models, models.embedder()
        self._pieces = lru_cache(None)(pieces)
        self._vectors: dict[str, Floats] = {}

    def find(self, claim: str, texts: Mapping[str, str]) -> Evidence | None:
        """Return None if the texts have no words."""
        every = [piece for name, text in texts.items() for piece in self._pieces(name, text)]
        if not every:
            return None
        wanted = terms(claim)
        overlaps = _overlaps(wanted, every)
        order = np.argsort(-overlaps, kind="stable")
        words_lead = len(wanted & every[order[0]].terms) >= max(2, _WORDS_LEAD_FROM * len(wanted))
        order = order[: FEW_PIECES if words_lead or len(self._vectors) > MAX_EMBEDDED else MANY_PIECES]
        similarities = self._similarities(claim, [every[n].text for n in order])
        best = np.argsort(-similarities - _WEIGHT_OF_WORDS * overlaps[order], kind="stable")[:PIECES_READ]
        return Evidence(
            pieces=[every[n] for n in order[best]],
            similarity=float(similarities.max()),
            terms=frozenset[str]().union(*(piece.terms for piece in every)),
            characters=sum(map(len, texts.values())),
            all_searched=words_lead or len(order) == len(every),
        )

    def _similarities(self, claim: str, texts: list[str]) -> Floats:
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        self._vectors.update(zip(new, self._embedder.embed_passages(new), strict=True))
        vectors = np.stack([self._vectors[text] for text in texts])
        return self._models.similarity(vectors @ self._models.query_vector(claim))


def terms(text: str) -> frozenset[str]:
    return frozenset(analyser_for(("es", "en")).terms(text))


def language_of(text: str) -> str | None:
    """Spanish or English, by which has more of its commonest words in the text. None if neither has."""
    words = re.findall(r"[^\W_]+", fold(text))
    spanish, english = (sum(word in lang.stop_words(code) for word in words) for code in ("es", "en"))
    return None if spanish == english else "es" if spanish > english else "en"


def pieces(source: str, text: str) -> list[Piece]:
    return [Piece(source, position, piece, terms(piece)) for position, piece in enumerate(_sentences(text))]


def _overlaps(wanted: frozenset[str], among: list[Piece]) -> Floats:
    """For each piece, from 0 to 1, how many of the wanted terms it has. A term that few pieces have weighs more."""
    holders = Counter(term for piece in among for term in piece.terms & wanted)
    most = math.log(1 + len(among)) * max(1, len(wanted))
    weights = {term: math.log(1 + len(among) / count) / most for term, count in holders.items()}
    return np.array([math.fsum(weights[term] for term in piece.terms & wanted) for piece in among], np.float32)


def _sentences(text: str) -> Iterator[str]:
    """An item of a list comes with the words that lead into it, without which it says nothing."""
    lead = ""
    for line in _WRAPPED.sub(" ", text).splitlines():
        if not any(map(str.isalnum, line)):
            continue
        plain = re.sub(r" ?\| ?", ": ", one_line(_LAYOUT.sub("", line)).strip("| "))
        first, *others = sentences(plain) or [plain]
        if _ITEM.match(line):
            first = f"{lead} {first}".lstrip()
        else:
            lead = [first, *others][-1][-_MAX_LEAD_CHARS:] if plain.endswith(":") else ""
        for sentence in (first, *others):
            start = 0
            while start < len(sentence):
                end = boundary(sentence, start, start + MAX_PIECE_CHARS)
                yield sentence[start:end].strip()
                start = end


def denies(sentence: str) -> bool:
    return bool(_DENIAL.search(fold(sentence)))


def restricts(sentence: str) -> bool:
    return bool(_ONLY.search(fold(sentence)))


def direction(sentence: str) -> int:
    """1 if it says that something went up, -1 if down, and 0 if it says neither or both."""
    folded = fold(sentence)
    return bool(_UP.search(folded)) - bool(_DOWN.search(folded))


def restates(claim: str, sentence: str) -> bool:
    """Whether the sentence opens with the claim's very words, but for the tense of "to be"."""
    own, given = (re.findall(r"\w+", _TO_BE.sub("_", fold(text))) for text in (claim, sentence))
    return own == given[: len(own)] and denies(claim) == denies(sentence)


def differs_in_one_word(claim: str, sentence: str) -> bool:
    """Whether the claim has just one word that the sentence lacks, apart from the verb "to be"."""
    return len(terms(_TO_BE.sub(" ", fold(claim))) - terms(sentence)) == 1


def swapped_party(claim: str, passages: Sequence[str]) -> tuple[str, str] | None:
    """The claim's party and the opposite one, if the first passage says of that one what the claim says of its own."""
    claim, wanted = fold(claim), terms(claim)
    alike = [fold(each) for each in passages if len(wanted & terms(each)) >= _SAME_SENTENCE_FROM * len(wanted)]
    if fold(passages[0]) not in alike or denies(claim) > denies(passages[0]):
        return None
    for sides in _PARTIES:
        for own, other in (sides, sides[::-1]):
            named = own.search(claim)
            if not named or any(_in_like_place(named, same) for text in alike for same in own.finditer(text)):
                continue
            if rival := next((each for each in other.finditer(alike[0]) if _in_like_place(named, each)), None):
                return named[0], rival[0]
    return None


def _in_like_place(one: re.Match[str], other: re.Match[str]) -> bool:
    if any(all(standing.match(each.string, each.end()) for each in (one, other)) for standing in _STANDINGS):
        return True
    return any(len(ours & theirs) >= 2 for ours, theirs in zip(_beside(one), _beside(other), strict=True))


def _beside(party: re.Match[str]) -> tuple[frozenset[str], frozenset[str]]:
    """The terms just before a party's name, and those just after it."""
    before = re.split("[,;:.]", party.string[: party.start()])[-1].split()
    after = re.split("[,;:.]", party.string[party.end() :])[0].split()
    return terms(" ".join(before[-_NEAR_WORDS:])), terms(" ".join(after[:_NEAR_WORDS]))


@dataclass(frozen=True)
class Reading:
    """What the entailment model made of one claim."""

    claim: str
    evidence: Evidence
    of_law: bool
    by_nearest: Inference
    by_passage: Inference

    @property
    def is_borne_out(self) -> bool:
        """Its nearest sentence entails it, or says it word for word: the model may take "shall be" to deny "is"."""
        return self.by_nearest.entailment >= ENTAILED_FROM or restates(self.claim, self.evidence.pieces[0].text)

    @property
    def has_own_figures(self) -> bool:
        """The model does no sums and converts no units. It takes a figure that it does not see for a wrong one."""
        given = _figures(self.evidence.passage)
        return not all(any(_is_copy(figure, each) for each in given) for figure in _figures(self.claim))

    @property
    def unsupported_from(self) -> float:
        """The log odds from which it is rejected as not borne out."""
        is_long = self.evidence.characters > _READ_IN_PART_FROM_CHARS and not self.of_law
        return UNSUPPORTED_IN_A_LONG_SOURCE_FROM if is_long else UNSUPPORTED_FROM

    @property
    def is_translated(self) -> bool:
        return len({language_of(self.claim), language_of(self.evidence.passage)} - {None}) == 2

    @property
    def is_unrelated(self) -> bool:
        """It shares neither a word nor its subject with the source. A short claim gives the weights too little."""
        shared = terms(self.claim) & self.evidence.terms
        return not shared and self.evidence.similarity < _UNRELATED_UNDER and _entailed(self) < _log_odds(0.15)

    @property
    def runs_the_other_way(self) -> bool:
        """One says that it rose, and the other that it fell."""
        wanted = terms(self.claim)
        clauses = [clause for piece in self.evidence.pieces[:2] for clause in _CAUSE_OR_CLAUSE.split(piece.text)]
        moving = [clause for clause in clauses if direction(clause) and terms(clause) & wanted]
        # A translation shares no words.
        by_meaning = self.evidence.pieces[0].text if self.is_translated else ""
        nearest = max(moving, key=lambda clause: len(terms(clause) & wanted), default=by_meaning)
        return direction(self.claim) * direction(nearest) < 0


def signs_of_contradiction(reading: Reading) -> dict[str, float]:
    wanted = terms(reading.claim)
    # A denial in a clause about something else says nothing of the claim.
    clauses = _CLAUSE_END.split(reading.evidence.pieces[0].text)
    nearest = " ".join([clause for clause in clauses if terms(clause) & wanted] or clauses)
    claim_denies = denies(reading.claim)
    return {
        "base": 1,
        "nearest contradicts": _log_odds(reading.by_nearest.contradiction),
        "passage contradicts": _log_odds(reading.by_passage.contradiction),
        "entailed": _entailed(reading),
        "similarity": reading.evidence.similarity,
        "other direction": reading.runs_the_other_way,
        "only the source denies": (denies(nearest) or restricts(nearest)) and not claim_denies,
        "both deny": denies(nearest) and claim_denies,
        # In a long text, some sentence about another case resembles the claim and disagrees with it.
        "length of the source": _length(reading.evidence),
        "law": reading.of_law,
    }


def is_plainly_contradicted(reading: Reading, signs: Mapping[str, float]) -> bool:
    """The words disagree, or the model is sure. Likeness to the source raises the odds, but shows no fault."""
    surest = max(reading.by_nearest.contradiction, reading.by_passage.contradiction)
    changes_one_word = differs_in_one_word(reading.claim, reading.evidence.pieces[0].text)
    return (
        bool(signs["other direction"] or signs["only the source denies"] or changes_one_word)
        or surest >= _SURE_ALONE_FROM
    )


def signs_of_no_support(reading: Reading, task: str) -> dict[str, float]:
    """Return the signs that a source does not bear a claim out. What the task says needs no source."""
    evidence, wanted = reading.evidence, terms(reading.claim)
    known = evidence.terms | terms(task)
    coverage = len(wanted & known) / max(1, len(wanted))
    if reading.is_translated:  # a translation shares no words
        coverage = max(coverage, _COVERAGE_OF_A_PARAPHRASE)
    return {
        "base": 1,
        "entailed": _entailed(reading),
        "similarity": evidence.similarity,
        "coverage": coverage,
        "unknown words": math.log(1 + len(wanted) * (1 - coverage)),
        # A long text has many of any claim's words by chance.
        "length of the source": _length(evidence),
        "unknown names": min(2, sum(not terms(name) <= known for name in _NAME.findall(reading.claim))),
        # Both are marks of a conclusion drawn from the source, in words that it does not have.
        "denies": denies(reading.claim),
        "several clauses": ", " in reading.claim,
        "figures": any(figure.unit for figure in quantities(reading.claim)),
        "law": reading.of_law,
    }


def weigh(signs: Mapping[str, float], weights: Mapping[str, float]) -> float:
    return sum(weights[name] * value for name, value in signs.items())


def _figures(text: str) -> list[Quantity]:
    """A small number in words with no unit, as in "a second owner" or the English "once", is no figure."""
    return [each for each in quantities(text) if each.unit or not each.spelled or max(each.values) > 11]


def _is_copy(figure: Quantity, given: Quantity) -> bool:
    return figure.is_stated_by(given) and bool(figure.values & given.values or given.days)


def _length(evidence: Evidence) -> float:
    return math.log(min(max(evidence.characters, _SHORT_SOURCE_CHARS), _LONG_SOURCE_CHARS))


def _entailed(reading: Reading) -> float:
    return _log_odds(max(reading.by_nearest.entailment, reading.by_passage.entailment))


def _log_odds(probability: float) -> float:
    bounded = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(bounded / (1 - bounded))
