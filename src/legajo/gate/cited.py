"""What an output cites, and whether that bears it out: the laws and sources of each sentence, and its quotations."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from legajo import lang
from legajo.core.text import fold, one_line, shorten
from legajo.errors import ModelError
from legajo.gate import bearing
from legajo.gate.bearing import Finder, Reading, language_of
from legajo.gate.prose import Prose, Sentence, Span, assertion, claims, marked_claims, substance
from legajo.gate.statutes import LawLibrary, OpenLaw
from legajo.gate.verdict import Checked, Finding, Severity
from legajo.legal import Reference, describe_provision
from legajo.legal.names import countries_applied, countries_in, country_name

if TYPE_CHECKING:
    from legajo.search.model_loader import SearchModels


# "Artículo 3. Objeto" at the start of a line is the output's own heading.
_LINE_START = re.compile(r"(?:\A|\n)[ \t#*_>]*\Z")
_TITLE_FOLLOWS = re.compile(r"[*_]*(?:[.:]| ?[-–—]|[ \t\r]*(?:\n|\Z))")
_LAW_IN_PASSING = re.compile(
    r"\b(?:(?:Ley|Código|Reglamento|Estatuto|Directiva|Decreto|Convenio) (?:del? |sobre |[A-Z(\d])"
    r"|Constitución|\w+ Act\b)"
)

# Names that any country may give a law.
_SHARED_NAME = re.compile(r"\b(?:codigo|code|constitucion|constitution)\b")

MIN_WORDS = 3
SURE_WORDS = 5
"""Fewer words in quotation marks are often a term or a title."""
_OMISSION = re.compile(r"\[[^\[\]]{0,80}\]|\(?(?:\.\.\.|…)\)?")
_WORD = re.compile(r"[^\W_]+")

_SAID = lang.patterns("support")

MAX_STATEMENTS = 200
_SHOWN_CHARS = 400
# "The terms do not mention it [1]" is honest, and no sentence of the terms could bear it out.
_OF_SILENCE = re.compile(_SAID.silence)
# It only says where to read. Some such sentences end, once their citation is gone, in a preposition.
_POINTS = re.compile(_SAID.pointer)


@dataclass(frozen=True)
class Lookup:
    name: str
    """The law as the output calls it, here or earlier."""
    laws: list[OpenLaw]
    """Several if the name is ambiguous or the law is in two bases; none if it is in no base."""
    assumed: bool = False
    """The reference names no law, and the last one named is too far back to be sure of."""


@dataclass
class Attribution:
    """The texts that one sentence rests on."""

    texts: dict[str, str] = field(default_factory=dict)
    """By how a finding calls each: `source [2]`, `article 54`."""
    laws: list[OpenLaw] = field(default_factory=list)
    marked: bool = False
    """It rests on a retrieved source."""
    complete: bool = True
    """It cites nothing else, such as a law that is in no base."""


def look_up(prose: Prose, resolve: Callable[[str], list[OpenLaw]]) -> dict[Reference, Lookup]:
    """The references that point outside the output. A contract's own "cláusula quinta" does not."""
    found: dict[Reference, Lookup] = {}
    last: Reference | None = None
    own: set[str] = {key for ref in prose.references if _is_heading(prose, ref) for key in ref.provisions}
    for reference in prose.references:
        if reference.law:
            found[reference] = Lookup(reference.law, resolve(reference.law))
            last = reference
        elif reference.cited_earlier or not (
            own.issuperset(reference.provisions) or reference.provisions[0].startswith(("clause", "section"))
        ):
            if last is None:
                found[reference] = Lookup("", [])
                continue
            near = reference.start - last.end < 1500 and "\n\n" not in prose.text[last.end : reference.start]
            sure = reference.same_law or near
            # A law named in passing since then may be the one that is meant.
            sure = sure and not _LAW_IN_PASSING.search(prose.text, last.end, min(reference.start, last.end + 20_000))
            found[reference] = Lookup(last.law, found[last].laws, assumed=not sure)
    return found


def attribution_of(
    sentence: Sentence, lookups: Mapping[Reference, Lookup], sources: Mapping[int, str] | None
) -> Attribution:
    found = Attribution()
    for number in (number for marker in sentence.markers for number in marker.numbers):
        if sources is not None and number in sources:
            found.texts[f"source [{number}]"], found.marked = sources[number], True
        else:
            found.complete = False
    for reference in sentence.references:
        lookup = lookups.get(reference, Lookup("", []))
        keys = [(law, key) for law in lookup.laws for key in reference.locate(law.statute.provisions).values() if key]
        # A marker vouches for the whole sentence, whatever article it mentions.
        found.complete &= found.marked or (bool(keys) and not lookup.assumed)
        found.laws += lookup.laws
        for law, key in keys:
            name = f"{describe_provision(key)} of {lookup.name}"
            if law.statute.text(key) not in (earlier := found.texts.get(name, "")):
                found.texts[name] = earlier + law.statute.text(key) + "\n\n"
    return found


def listed(found: Attribution) -> str:
    names = list(found.texts)
    return " or ".join(names[:3]) + (" or the others cited" if names[3:] else "")


def _is_heading(prose: Prose, reference: Reference) -> bool:
    opens_line = _LINE_START.search(prose.text, max(0, reference.start - 12), reference.start)
    return bool(not reference.law and opens_line and _TITLE_FOLLOWS.match(prose.text, reference.end))


class Jurisdiction:
    """Narrows each lookup to one country's laws, and is the check that says where it could not."""

    def __init__(self, prose: Prose, lookups: Mapping[Reference, Lookup], task: str, library: LawLibrary) -> None:
        self.lookups = dict(lookups)
        self._prose = prose
        self._doubts: dict[str, Reference] = {}
        if not any(lookup.laws for lookup in lookups.values()):
            return
        each = ({law.country for law in lookup.laws} for lookup in lookups.values())
        cited = {country for countries in each if len(countries) == 1 for country in countries}
        stated = [countries_applied(task), countries_applied(prose.text)]
        circumstantial = [library.home, cited - {""}, countries_in(f"{task}\n{prose.text}")]
        for sentence in prose.sentences:
            own = countries_applied(prose.text[sentence.start : sentence.end]) if sentence.references else set()
            for reference in filter(lookups.__contains__, sentence.references):
                self._settle(reference, next(filter(None, [own, *stated]), set()), circumstantial)

    def __call__(self) -> Iterator[Finding]:
        for message, reference in self._doubts.items():
            yield self._prose.finding((reference.start, reference.end), "not checked", message)

    def _settle(self, reference: Reference, stated: set[str], circumstantial: list[set[str]]) -> None:
        lookup = self.lookups[reference]
        name, held = one_line(lookup.name), {law.country for law in lookup.laws}
        if not held - {""} or countries_in(name):
            return
        if stated and stated.isdisjoint(held) and "" not in held:
            if all(_SHARED_NAME.search(fold(law.title)) for law in lookup.laws):
                # It may still be ours, applied to something abroad: a fault is then worth a warning.
                self.lookups[reference] = replace(lookup, assumed=True)
                message = f'The text is about {_listed(stated)}, and the bases have "{name}" only of {_listed(held)}.'
                self._doubts.setdefault(f"{message} Add that country's law, or say whose is meant.", reference)
            return
        if len(held) == 1:
            return
        for evidence in [stated] if stated else circumstantial:
            if len(chosen := evidence & held) == 1:
                self.lookups[reference] = replace(lookup, laws=[law for law in lookup.laws if law.country in chosen])
                return
        message = f'"{name}" may be that of {_listed(held)}, so a reference passes if it is right in any of them.'
        self._doubts.setdefault(f"{message} Name the country, in the text or in the task.", reference)


def _listed(countries: set[str]) -> str:
    return " or ".join(country_name(code) or "a base with no country" for code in sorted(countries, reverse=True))


def check_quotations(
    prose: Prose, attributed: Iterable[tuple[Sentence, Attribution]], sources: Mapping[int, str] | None, task: str
) -> Iterator[Finding]:
    words_of = lru_cache(None)(_words)

    def holds(text: str, parts: list[str]) -> bool:
        position, words = 0, words_of(text)
        return all((position := words.find(part, position) + len(part) - 1) >= len(part) - 1 for part in parts)

    for sentence, attribution in attributed:
        for span in sentence.quotations:
            quoted = _quoted(prose, sentence, span)
            parts = [words for part in _OMISSION.split(quoted) if (words := _words(part)).strip()]
            length = sum(len(part.split()) for part in parts)
            if length < MIN_WORDS or any(holds(text, parts) for text in (*attribution.texts.values(), task)):
                continue
            holders = [f"source [{n}]" for n, text in (sources or {}).items() if holds(text, parts)]
            if not attribution.texts:
                if sources and not holders and length >= SURE_WORDS and not (sentence.references or sentence.markers):
                    yield prose.finding(span, "warning", f"{_shown(prose, span)} is in no source. Say whose it is.")
                continue
            for law in attribution.laws if length >= SURE_WORDS else ():
                keys = (key for key in law.statute.provisions if holds(law.statute.text(key), parts))
                holders += map(describe_provision, keys)
            sure = length >= SURE_WORDS and not _is_title(quoted)
            yield from _missing(prose, span, attribution, holders[0] if holders else None, sure=sure)


def _missing(
    prose: Prose, span: Span, attribution: Attribution, holder: str | None, *, sure: bool
) -> Iterator[Finding]:
    absent = f"{_shown(prose, span)} is not in {listed(attribution)}."
    if not attribution.complete:
        yield prose.finding(span, "not checked", f"{absent} It may be in something else that the sentence cites.")
    elif holder:
        message = f"{absent} It is in {holder}: cite that."
        yield prose.finding(span, "error" if sure else "warning", message, suggestion=holder)
    elif language_of(prose.output[slice(*span)]) not in (
        None,
        language_of(" ".join(attribution.texts.values())[:5000]),
    ):
        yield prose.finding(span, "warning", f"{absent} If it is a translation, say so or quote the original.")
    else:
        message = f"{absent} Copy the words exactly, or remove the quotation marks."
        yield prose.finding(span, "error" if sure else "warning", message)


def _quoted(prose: Prose, sentence: Sentence, span: Span) -> str:
    """Quotation marks around a whole sentence with its citation enclose the writer's words, and not the law's."""
    cites = any(span[0] <= reference.start < span[1] and reference.law for reference in sentence.references)
    is_only_citation = cites and len(sentence.references) == 1 and not sentence.markers
    return "" if is_only_citation else prose.output[slice(*span)]


def _is_title(quoted: str) -> bool:
    """The name of a report or a product, such as "Terms of Sale for Trade Customers", is often written loosely."""
    long_words = [word for word in _WORD.findall(quoted) if len(word) > 3 and word.isalpha()]
    return len(long_words) > 1 and not quoted.isupper() and all(word[0].isupper() for word in long_words)


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(fold(text)))} "


def _shown(prose: Prose, span: Span) -> str:
    return f"The quotation «{shorten(one_line(prose.output[span[0] + 1 : span[1] - 1]), 100)}»"


@dataclass(frozen=True)
class Statement:
    """A claim, with the texts that are cited for it."""

    claim: str
    span: Span
    texts: Mapping[str, str]
    """By how a finding calls each."""
    of_law: bool = False


def statements(
    prose: Prose, lookups: Mapping[Reference, Lookup], sources: Mapping[int, str] | None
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
        attribution = attribution_of(Sentence(*claim.span, claim.references, [], []), lookups, None)
        if attribution.texts and attribution.complete:
            yield Statement(assertion(claim.in_full), prose.trimmed(claim.span), attribution.texts, of_law=True)


def check_support(
    prose: Prose, pending: Iterator[Statement], task: str, models: Callable[[], "SearchModels"]
) -> Iterator[Finding | Checked]:
    """Report the claims that their sources contradict or do not bear out. With none to read, no model is loaded."""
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
            message = f"{_sources_of(statement)} has no text to hold the claim to."
            yield prose.finding(statement.span, "not checked", _capitalised(message))
            continue
        yield Checked(*statement.span)
        if fault := _fault(statement, reading, task):
            yield prose.finding(statement.span, fault[0], _capitalised(fault[1]))
    if rest := next(pending, None):
        message = f"The first {MAX_STATEMENTS} cited claims were held to their sources. Check the rest apart."
        yield prose.finding(rest.span, "not checked", message)


def read(batch: Sequence[Statement], models: "SearchModels") -> list[Reading | None]:
    """Have the model read each claim with its nearest sentence and, unless that entails it, with the nearest three."""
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
        said = f'{nearest.source} says "{parties[1]}" where the output says "{parties[0]}": {_in_quotes(nearest.text)}.'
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
    opposed = _in_quotes(nearest.text if alone else evidence.passage)
    if against > bearing.CONTRADICTED_FROM and bearing.is_plainly_contradicted(reading, signs):
        return "error", f"{nearest.source} contradicts {claim}. It says: {opposed}. Correct the claim."
    advice = f"The nearest that it has is {_in_quotes(nearest.text)}. Cite what says so, or drop the citation."
    if (lacking > reading.unsupported_from or reading.is_unrelated) and evidence.all_searched:
        return "error", f"{_sources_of(statement)} does not bear out {claim}. {advice}"
    if against > max(lacking, bearing.DOUBTFUL_FROM):
        return "warning", f"{nearest.source} may contradict {claim}. It says: {opposed}. Compare the two."
    if lacking > bearing.DOUBTFUL_FROM:
        return "warning", f"{_sources_of(statement)} may not bear out {claim}. {advice}"
    return None


def _asserts(prose: Prose, sentence: Sentence, claim: str) -> bool:
    """A question, a title, the words that lead into a list and an entry in a list of sources assert nothing."""
    written = prose.text[sentence.start : sentence.end].strip()
    if prose.own_words(sentence).rstrip(" \r\n*").endswith(("?", ":")) or re.match(r"#|[-* ]*\[\d+\]", written):
        return False
    return substance(claim) >= 2 and not (_OF_SILENCE.search(fold(claim)) or _POINTS.search(fold(assertion(claim))))


def _sources_of(statement: Statement) -> str:
    return listed(Attribution(dict(statement.texts)))


def _in_quotes(text: str) -> str:
    return f"«{shorten(text, _SHOWN_CHARS).rstrip('.')}»"


def _capitalised(message: str) -> str:
    return message[0].upper() + message[1:]
