"""A cited sentence is held to its source: the source must bear it out, and must not say the opposite."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from legajo import lang
from legajo.core.text import fold, shorten
from legajo.errors import ModelError
from legajo.gate import bearing, cited
from legajo.gate.bearing import Finder, Reading
from legajo.gate.prose import Prose, Sentence, Span, assertion, claims, marked_claims, substance
from legajo.gate.verdict import Checked, Finding, Severity
from legajo.legal import Reference

if TYPE_CHECKING:
    from legajo.search.model_loader import SearchModels

_SAID = lang.patterns("support")

MAX_STATEMENTS = 200
_SHOWN_CHARS = 400
# "The terms do not mention it [1]" is honest, and no sentence of the terms could bear it out.
_OF_SILENCE = re.compile(_SAID.silence)
# It only says where to read. Some such sentences end, once their citation is gone, in a preposition.
_POINTS = re.compile(_SAID.pointer)


@dataclass(frozen=True)
class Statement:
    """A claim, with the texts that are cited for it."""

    claim: str
    span: Span
    texts: Mapping[str, str]
    """By how a finding calls each."""
    of_law: bool = False


def statements(
    prose: Prose, lookups: Mapping[Reference, cited.Lookup], sources: Mapping[int, str] | None
) -> Iterator[Statement]:
    """The claims that can be held to a text. A marker vouches for its words, whatever article they mention."""
    for sentence in prose.sentences:
        for marked in marked_claims(prose, sentence):
            if sources and sources.keys() >= set(marked.numbers) and _asserts(prose, sentence, marked.text):
                texts = {f"source [{number}]": sources[number] for number in marked.numbers}
                yield Statement(assertion(marked.text), prose.trimmed(marked.span), texts)
    for claim in claims(prose):
        sentence = prose.sentences[prose.positions(claim.span)[0]]
        if claim.borrowed or (sentence.markers and sources) or not _asserts(prose, sentence, claim.text):
            continue
        attribution = cited.attribution_of(Sentence(*claim.span, claim.references, [], []), lookups, None)
        if attribution.texts and attribution.complete:
            yield Statement(assertion(claim.in_full), prose.trimmed(claim.span), attribution.texts, of_law=True)


def check(
    prose: Prose, pending: Iterator[Statement], task: str, models: Callable[[], "SearchModels"]
) -> Iterator[Finding | Checked]:
    """No model is loaded unless something is cited."""
    if not (batch := list(islice(pending, MAX_STATEMENTS))):
        return
    try:
        readings = read(batch, models())
    except ModelError as error:
        message = f"Whether the sources bear out what is cited from them was not checked. {error}"
        yield prose.finding(batch[0].span, "not checked", message)
        return
    for statement, reading in zip(batch, readings, strict=True):
        if reading is None:
            message = f"{_listed(statement)} has no text to hold the claim to."
            yield prose.finding(statement.span, "not checked", _capitalised(message))
            continue
        yield Checked(*statement.span)
        if fault := _fault(statement, reading, task):
            yield prose.finding(statement.span, fault[0], _capitalised(fault[1]))
    if rest := next(pending, None):
        message = f"The first {MAX_STATEMENTS} cited claims were held to their sources. Check the rest apart."
        yield prose.finding(rest.span, "not checked", message)


def read(batch: Sequence[Statement], models: "SearchModels") -> list[Reading | None]:
    """The model reads each claim with its nearest sentence and, unless that entails it, with the nearest three."""
    finder, model = Finder(models), models.entailment()
    found = {n: evidence for n, each in enumerate(batch) if (evidence := finder.find(each.claim, each.texts))}
    nearest = {n: (evidence.pieces[0].text, batch[n].claim) for n, evidence in found.items()}
    pairs = list(dict.fromkeys(nearest.values()))
    inferred = dict(zip(pairs, model.infer(pairs), strict=True))
    wider = {
        n: pair if inferred[pair].entailment >= bearing.ENTAILED_FROM else (found[n].passage, batch[n].claim)
        for n, pair in nearest.items()
    }
    pairs = [pair for pair in dict.fromkeys(wider.values()) if pair not in inferred]
    inferred.update(zip(pairs, model.infer(pairs), strict=True))
    return [
        Reading(each.claim, found[n], each.of_law, inferred[nearest[n]], inferred[wider[n]]) if n in found else None
        for n, each in enumerate(batch)
    ]


def _fault(statement: Statement, reading: Reading, task: str) -> tuple[Severity, str] | None:
    evidence, nearest = reading.evidence, reading.evidence.pieces[0]
    claim = f'"{shorten(statement.claim, 160).rstrip(".")}"'
    if parties := bearing.swapped_party(statement.claim, [piece.text for piece in evidence.pieces]):
        said = f'{nearest.source} says "{parties[1]}" where the output says "{parties[0]}": {_shown(nearest.text)}.'
        return "error", f"{said} Correct the claim."
    if reading.is_borne_out:
        return None
    signs = bearing.signs_of_contradiction(reading)
    against = bearing.weigh(signs, bearing.CONTRADICTED)
    if reading.has_own_figures and not reading.runs_the_other_way:
        against = bearing.DOUBTFUL_FROM
    lacking = bearing.weigh(bearing.signs_of_no_support(reading, task), bearing.UNSUPPORTED)
    # The fault is shown with the least text that reveals it.
    alone = reading.by_nearest.contradiction > 0.5
    opposed = _shown(nearest.text if alone else evidence.passage)
    if against > bearing.CONTRADICTED_FROM and bearing.is_plainly_contradicted(reading, signs):
        return "error", f"{nearest.source} contradicts {claim}. It says: {opposed}. Correct the claim."
    advice = f"The nearest that it has is {_shown(nearest.text)}. Cite what says so, or drop the citation."
    if (lacking > reading.unsupported_from or reading.is_unrelated) and evidence.all_searched:
        return "error", f"{_listed(statement)} does not bear out {claim}. {advice}"
    if against > max(lacking, bearing.DOUBTFUL_FROM):
        return "warning", f"{nearest.source} may contradict {claim}. It says: {opposed}. Compare the two."
    if lacking > bearing.DOUBTFUL_FROM:
        return "warning", f"{_listed(statement)} may not bear out {claim}. {advice}"
    return None


def _asserts(prose: Prose, sentence: Sentence, claim: str) -> bool:
    """A question, a title, the words that lead into a list and an entry in a list of sources assert nothing."""
    written = prose.text[sentence.start : sentence.end].strip()
    if prose.own_words(sentence).rstrip(" \r\n*").endswith(("?", ":")) or re.match(r"#|[-* ]*\[\d+\]", written):
        return False
    return substance(claim) >= 2 and not (_OF_SILENCE.search(fold(claim)) or _POINTS.search(fold(assertion(claim))))


def _listed(statement: Statement) -> str:
    return cited.listed(cited.Attribution(dict(statement.texts)))


def _shown(text: str) -> str:
    return f"«{shorten(text, _SHOWN_CHARS).rstrip('.')}»"


def _capitalised(message: str) -> str:
    return message[0].upper() + message[1:]
