"""Finding legal references in running text and in search queries."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace

from legajo.core.text import Folded
from legajo.lang.quantities import NUMBER_WORDS, read_digits, read_spelled, read_suffix
from legajo.legal.names import read_official
from legajo.legal.provisions import (
    COMMON_NOUNS,
    IDIOMS,
    KINDS,
    MONTH,
    OPENERS,
    OPENING,
    OPTIONAL,
    PARTICLES,
    UNNUMBERED,
    Citation,
    ends_name,
    is_place,
    looks_like_initials,
    qualifies,
    read_citation,
    read_numbers,
)

MAX_NAME = 240
_MAX_WORDS = 24
_WORD = re.compile(r"[a-z]{1,30}\b")
_NEXT = re.compile(r"(?: {1,3}| ?\n ?|-)([a-z]{1,30}|[12][0-9]{3})\b(?!/)")
_POSSESSIVE = re.compile(r"'s?(?= )")
_INITIALS_AFTER = re.compile(r" \([A-Z][A-Za-z]{0,8}[A-Z]\)")
_DOTTED = re.compile(r"(?:[a-z]\.){2,8}(?![a-z])|c\. ?(?:de )?(?:com|civ|civil|penal|co|c)\b|(?:[a-z]\.){1,7}[a-z]\b")
_DATE = re.compile(rf",? de [0-9]{{1,2}} de {MONTH}(?: de [0-9]{{4}})?")
_SUBJECT = re.compile(r",?(?= (?:del?|sobre|reguladora) )")
_WORD_START = re.compile(r"\b[a-z]")
_ROMAN = re.compile(r"[ivx]+")

_PART = r"(?:apartados?|apdos?\.?|ap\.|parrafos?|parr\.|numeral(?:es)?|numeros?|incisos?|fraccion|letras?|paragraphs?)"
_SMALL_NUMBER = "|".join(word for word, value in NUMBER_WORDS.items() if 0 < value < 10)
_ORDER = r"(?:[0-9]{1,2}(?:\.?º)?(?:\.[a-z0-9]\b)?|\(?[a-z]\)|[ivx]{1,5}\b|[b-df-np-tv-x]\b"

_UNNUMBERED_BEFORE = re.compile(
    r"\b(?:innumerado|art(?:iculo|\.) ?\(?(?:\.{3}|…)\)?)(?: [a-z]+){0,2},? "
    r"(?:(?:a continuacion|despues|luego) del|(?:posterior|siguiente|agregado) al|que sigue al|tras el) $"
)
_LINK = re.compile(
    r"(?P<comma>,)? {0,4}\n? {0,4}(?P<bracket>\()?"
    r"(?:(?P<of>(?:(?:ambos|todos) )?(?:del?|of|en(?= (?:la|el) ))\s{1,4}(?:(?:la|el|los|las|the)\s{1,4})?))?[\[«\"“]?"
)
_POINTER = re.compile(
    r"(?:(?P<own>est[ae]|presentes?|estos|this|these)"
    r"|(?P<earlier>mism[ao]|dich[ao]|citad[ao]|mencionad[ao]|referid[ao]|indicad[ao]|propi[ao]|es[ae]|aquell?a?"
    r"|that|said|same)|vigente|actual|nuestr[ao])\s{1,4}"
)
_GENERIC = re.compile(
    r"(?:ley organica|real decreto(?:[ -]ley| legislativo)?|texto(?: legal| refundido| normativo)?"
    rf"|cuerpo (?:legal|normativo)|norma|contract|{'|'.join(sorted(KINDS))})\b"
)
_ITSELF = re.compile(r"mism[ao](?=[.,;:)]|$)")
_POINTER_AFTER = re.compile(r" (?:citad|mencionad|referid)[ao]\b")
_LEAD_IN = re.compile(
    r"(?:(?:,? (?:que )?[a-z]{2,14})?,? (?:en sus?|in its)|,? en (?:el|los)|, (?:cuyos?|el|los))\s{1,4}$"
    r"|[,:]? {0,4}\(?$"
)
_AND = re.compile(r"[,;]?\s{1,3}(?:y|e|o|and)\s{1,3}(?:(?:en )?el )?|[,;]\s{1,3}")

_MAX_BARE_QUERY = 300
_QUERIES_WORD = re.compile(r"[a-z0-9]+")
_NUMBER = re.compile(r"(?<![^\s(,])[0-9]{1,4}(?![0-9])")
_YEAR_LEAD = re.compile(r"\b(?:de|of|act|en|in) $")


def read_name(folded: Folded, start: int, *, introduced: bool = False) -> int | None:
    """The end of the law's name that begins at `start`. `introduced` says that "de la" or "of the" came before."""
    text = folded.text
    if official := read_official(text, start):
        subject = _SUBJECT.match(text, official.end)
        end = _read_words(folded, subject.end(), capitals=True) if subject else official.end
        return end if end > official.end + 1 else official.end
    if dotted := _DOTTED.match(text, start):
        return _read_place(folded, dotted.end())
    word = _WORD.match(text, start)
    if not word or OPENING.match(text, start):
        return None
    if word[0] in OPENERS or word[0] == "tr":
        whole = word[0] == "constitucion"
        end = _read_words(folded, word.end() + text.startswith("cod.", start), capitals=whole)
        return date.end() if (date := _DATE.match(text, end)) else end
    if _is_initials(folded, word):
        return _read_place(folded, word.end())
    if word[0] in PARTICLES or ends_name(word[0]):
        return None
    return _read_english(folded, word, introduced=introduced)


def _is_initials(folded: Folded, word: re.Match[str]) -> bool:
    written = folded.cased[word.start() : word.end()]
    if not 2 <= len(written) <= 10 or word[0] in PARTICLES or ends_name(word[0]) or _ROMAN.fullmatch(word[0]):
        return False
    around = folded.cased[max(word.start() - 12, 0) : word.start()] + folded.cased[word.end() : word.end() + 12]
    shouting = around.isupper() and sum(map(str.isalpha, around)) > 8 and len(written) > 4
    return looks_like_initials(word[0]) or (sum(map(str.isupper, written)) >= 2 and not shouting)


def _read_place(folded: Folded, end: int) -> int:
    """Initials take only a place or a year after them: "CC de Cataluña", "LAU 1964"."""
    position = end
    while (word := _NEXT.match(folded.text, position)) and position - end < 12:
        if is_place(word[1]) or word[1].isdigit():
            return word.end()
        if word[1] not in ("de", "del", "la"):
            break
        position = word.end()
    return end


def _read_words(folded: Folded, end: int, *, capitals: bool) -> int:
    """Once a name has shown capitals, a word in lower case must earn its place in it."""
    position, particles = end, list[str]()
    for _ in range(_MAX_WORDS):
        match = _NEXT.match(folded.text, position)
        if not match or ends_name(word := match[1]):
            break
        position = match.end()
        if word in PARTICLES:
            particles.append(word)
            continue
        owned = not particles or particles[0] in ("de", "del", "of")
        capital = folded.cased[match.start(1)].isupper()
        if not owned and (word in OPENERS or (capitals and ("en" in particles or "por" in particles))):
            break
        if official := read_official(folded.text, match.start(1)):
            return official.end
        if not capital and not _continues(word, particles, owned=owned, capitals=capitals):
            break
        capitals = capitals or (capital and word not in OPTIONAL and word not in KINDS)
        end, particles = position, []
    return end


def _continues(word: str, particles: list[str], *, owned: bool, capitals: bool) -> bool:
    if particles and word in IDIOMS:
        return False
    if word.isdigit():
        return owned and bool(particles)
    return not capitals or (owned and (bool(particles) or qualifies(word)))


def _read_english(folded: Folded, first: re.Match[str], *, introduced: bool) -> int | None:
    """English puts the kind last: "Companies Act 2006". Initials after a translated name are part of it."""
    if not introduced and not folded.cased[first.start()].isupper():
        return None
    position = first.end()
    for _ in range(8):
        possessive = _POSSESSIVE.match(folded.text, position)
        word = _NEXT.match(folded.text, possessive.end() if possessive else position)
        if not word or ends_name(word[1]) or word[1] in ("de", "del", "la", "el", "the"):
            break
        position = word.end()
        if word[1] in KINDS:
            end = _read_place(folded, _read_words(folded, position, capitals=True))
            return initials.end() if (initials := _INITIALS_AFTER.match(folded.cased, end)) else end
    return None


def name_ending_at(folded: Folded, floor: int, end: int) -> int | None:
    """The start of the longest name that ends at `end` and begins at `floor` or later."""
    for word in _WORD_START.finditer(folded.text, max(floor, end - MAX_NAME), end):
        if read_name(folded, word.start()) == end and not is_common_noun(folded, word.start()):
            return word.start()
    return None


def is_common_noun(folded: Folded, start: int) -> bool:
    """Whether a name begins with a word such as "acuerdo", in lower case in a text that uses capitals."""
    word = _WORD.match(folded.text, start)
    if not word or word[0] not in COMMON_NOUNS or read_official(folded.text, start):
        return False
    return folded.cased[start].islower() and not folded.cased[max(start - 200, 0) : start + 200].islower()


_ORDER += rf"|{_SMALL_NUMBER}|ultim[oa])(?![0-9a-z])\)?"
_DETAIL = re.compile(
    rf",?\s{{1,3}}(?:(?P<part>{_PART}) ?(?P<order>{_ORDER})(?:(?:, | y | a | and | ){_ORDER}){{0,8}}"
    r"|(?:y|e) (?:siguientes|concordantes|ss\b\.?|sigs?\b\.?)|ss\b\.?|et seq\b\.?|in fine|(?:ambos )?inclusive)"
)
_PARAGRAPH_BEFORE = re.compile(rf"\b(?:apartado|parrafo|numeral|paragraph) ({_ORDER}) (?:del|of) $")
_JOINED = re.compile(
    r",?\s{0,3}(?:(?:y|e|o|and|or)\s{1,3})?(?:(?:en |de |a )?(?:el|los|la|del|al)\s{1,3})?"
    rf"(?:{_PART} {_ORDER} del )?"
)


@dataclass(frozen=True)
class Reference:
    """A citation of one or more provisions, at `text[start:end]`."""

    start: int
    end: int
    provisions: tuple[str, ...]
    is_range: bool = False
    paragraph: str = ""
    law: str = ""
    same_law: bool = False  # "de esta ley" and "de la citada ley" alike
    cited_earlier: bool = False  # "de la citada ley": the law last named, not the one that holds the text
    narrower: tuple[tuple[str, str], ...] = ()  # ("article 76", "article 76 f") for "76.f"
    law_is_guess: bool = False  # in a query, `law` is just the words left over
    tentative: bool = False  # in a query, a bare number: a reference only if `law` resolves

    def readings(self, provision: str) -> tuple[str, ...]:
        """The keys that one of `provisions` may stand for, best first."""
        kind, _, label = provision.partition(" ")
        only = (f"{kind} sole",) if label == "1" else ()
        return (*(key for wider, key in self.narrower if wider == provision), provision, *only)

    def locate(self, known: Container[str]) -> dict[str, str | None]:
        """For each of `provisions`, its best reading among a law's `known` keys, or None."""
        return {cited: next((key for key in self.readings(cited) if key in known), None) for cited in self.provisions}


def find_references(text: str) -> list[Reference]:
    """Every reference in the text, in order. Their spans do not overlap."""
    folded = Folded(text)
    return [in_original(reference, folded) for reference in scan(folded)]


def in_original(reference: Reference, folded: Folded) -> Reference:
    return replace(reference, start=folded.offset(reference.start), end=folded.offset(reference.end))


def scan(folded: Folded) -> list[Reference]:
    """References with their spans in the folded text."""
    found: list[Reference] = []
    position = floor = 0
    while opening := OPENING.search(folded.text, position):
        position = opening.end()
        citation = read_citation(folded, opening)
        if not citation and opening["repealing"]:
            citation = Citation("repealing", opening.end(), labels={"sole": []})
        if not citation:
            continue
        found.append(complete(folded, citation, opening.start(), floor))
        while citation.plural and (found[-1].law or found[-1].same_law) and (more := _more(folded, found[-1])):
            found.append(more)
        position = floor = found[-1].end
    return _share_laws(folded, found)


def complete(folded: Folded, citation: Citation, start: int, floor: int) -> Reference:
    """A citation with its paragraph and its law, which may come before it but not before `floor`."""
    end, paragraph = citation.end, citation.paragraph
    for _ in range(6):
        if not (detail := _DETAIL.match(folded.text, end)):
            break
        end = detail.end()
        if detail["part"] and not detail["part"].startswith("letra"):
            paragraph = paragraph or _number_at(folded, detail.start("order"))
    if before := _PARAGRAPH_BEFORE.search(folded.text, max(floor, start - 30), start):
        paragraph = paragraph or _number_at(folded, before.start(1))
    kind = citation.kind
    if _UNNUMBERED_BEFORE.search(folded.text, max(floor, start - 70), start):
        citation = replace(citation, labels={label: [f"{label} {UNNUMBERED}"] for label in citation.labels})
    reference = Reference(
        start,
        end,
        tuple(f"{kind} {label}" for label in citation.labels),
        citation.is_range,
        paragraph,
        narrower=tuple((f"{kind} {wide}", f"{kind} {key}") for wide, keys in citation.labels.items() for key in keys),
    )
    return _with_law_after(folded, reference) or _with_law_before(folded, reference, floor) or reference


def _number_at(folded: Folded, position: int) -> str:
    found = read_digits(folded.text, position) or read_spelled(folded, position)
    return str(found[0]) if found else ""


def _with_law_after(folded: Folded, reference: Reference) -> Reference | None:
    text = folded.text
    link = _LINK.match(text, reference.end)
    if not link:
        return None
    if link["of"] and (itself := _ITSELF.match(text, link.end())):
        return replace(reference, end=itself.end(), same_law=True, cited_earlier=True)
    pointer = _POINTER.match(text, link.end()) if link["of"] else None
    start = pointer.end() if pointer else link.end()
    end = read_name(folded, start, introduced=bool(link["of"]))
    generic = _GENERIC.match(text, start)
    if generic and link["of"] and (same := _as_same_law(folded, reference, pointer, generic, end)):
        return same
    if end is None:
        return None
    # After a comma or "en", a word in lower case is the sentence going on: "artículo 5, en el contrato…"
    if (link["of"] or "en").startswith("en") and is_common_noun(folded, start):
        return None
    closed = bool(link["bracket"]) and text.startswith(")", end)
    return replace(reference, end=end + closed, law=folded.written(start, end))


def _as_same_law(
    folded: Folded, reference: Reference, pointer: re.Match[str] | None, generic: re.Match[str], end: int | None
) -> Reference | None:
    if pointer and pointer["own"]:
        return replace(reference, end=generic.end(), same_law=True)
    if after := _POINTER_AFTER.match(folded.text, generic.end()):
        return replace(reference, end=after.end(), same_law=True, cited_earlier=True)
    rest = folded.cased[generic.end() : end or 0]
    if pointer and pointer["earlier"]:
        unnamed = rest == rest.lower() and not any(map(str.isdigit, rest)) and not rest.startswith(" de")
    else:
        unnamed = not rest and generic[0] in ("ley", "act")
    return replace(reference, end=generic.end(), same_law=True, cited_earlier=True) if unnamed else None


def _with_law_before(folded: Folded, reference: Reference, floor: int) -> Reference | None:
    for position in range(max(floor, reference.start - 32), reference.start):
        ends_word = folded.text[position] in " ,:(" and folded.text[position - 1 : position].strip(" ,:\n")
        if ends_word and _LEAD_IN.match(folded.text, position, reference.start):
            start = name_ending_at(folded, floor, position)
            name = folded.text[start:position]
            if start is not None and (name == "constitucion" or not _GENERIC.fullmatch(name)):
                return replace(reference, start=start, law=folded.written(start, position))
    return None


def _more(folded: Folded, last: Reference) -> Reference | None:
    """The second half of "artículos 5 de esta ley y 12 del Código Civil"."""
    link = _AND.match(folded.text, last.end)
    kind = last.provisions[0].partition(" ")[0]
    if not link or not read_digits(folded.text, link.end()):
        return None
    citation = read_numbers(folded, link.end(), kind, plural=True)
    reference = citation and complete(folded, citation, link.end(), link.end())
    return reference if reference and (reference.law or reference.same_law) else None


def _share_laws(folded: Folded, found: list[Reference]) -> list[Reference]:
    """In "el artículo 5 y el artículo 6 de la LSC" the law is that of both."""
    for n in range(len(found) - 2, -1, -1):
        this, following = found[n : n + 2]
        if this.law or this.same_law or not OPENING.match(folded.text, following.start):
            continue
        if _JOINED.fullmatch(folded.text, this.end, following.start):
            found[n] = replace(
                this, law=following.law, same_law=following.same_law, cited_earlier=following.cited_earlier
            )
    return found


def find_in_query(query: str) -> list[Reference]:
    """As `find_references`, and also "348 bis", "1902 CC" and "LPH 9"; spare words are tried as the law's name."""
    folded = Folded(query)
    found = scan(folded)
    if not found and len(query) <= _MAX_BARE_QUERY:
        found = _bare_numbers(folded)
    if len(found) == 1 and not found[0].law and not found[0].cited_earlier:
        found = [_with_guess(folded, found[0])]
    return [in_original(reference, folded) for reference in found if reference.law or not reference.tentative]


def _bare_numbers(folded: Folded) -> list[Reference]:
    text = folded.text
    officials = [(w.start(), o.end) for w in _QUERIES_WORD.finditer(text) if (o := read_official(text, w.start()))]
    found: list[Reference] = []
    for number in _NUMBER.finditer(text):
        start, floor = number.start(), found[-1].end if found else 0
        if start < floor or any(low <= start < high for low, high in officials) or _YEAR_LEAD.search(text, 0, start):
            continue
        if citation := read_numbers(folded, start, "article", plural=False):
            reference = complete(folded, citation, start, floor)
            suffixed = bool(read_suffix(text, number.end())[0])
            alone = len(_QUERIES_WORD.findall(text[:start] + " " + text[reference.end :])) == 1
            if suffixed or reference.law or alone:
                found.append(replace(reference, tentative=not suffixed))
    return found


def _with_guess(folded: Folded, reference: Reference) -> Reference:
    text = folded.text
    before = list(_QUERIES_WORD.finditer(text, max(reference.start - MAX_NAME, 0), reference.start))
    after = list(_QUERIES_WORD.finditer(text, reference.end, reference.end + MAX_NAME))
    for word in after + before:
        end = read_name(folded, word.start())
        if end and not (end == word.end() and word[0] in KINDS - {"constitucion"}):
            end = min(end, reference.start) if word.start() < reference.start else end
            return replace(reference, law=folded.written(word.start(), end).strip(), law_is_guess=True)
    after = [word for word in after if word[0] not in PARTICLES]
    before = [word for word in before if word[0] not in PARTICLES and not ends_name(word[0])]
    # Initials that can be pronounced ("fianza lau art 36") show only by being short and next to the number.
    for word in after[:1] + before[-1:]:
        if len(word[0]) <= 4 and not ends_name(word[0]):
            return replace(reference, law=folded.written(*word.span()), law_is_guess=True)
    for words in (after, before):
        if words and not ends_name(words[0][0]):
            return replace(reference, law=folded.written(words[0].start(), words[-1].end()), law_is_guess=True)
    return reference
