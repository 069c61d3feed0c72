"""An output as sentences: the references, markers and quotations in each, and what it claims of them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from legajo import lang
from legajo.core.text import boundary, fold, one_line
from legajo.gate.verdict import Finding, Severity
from legajo.lang import is_abbreviation
from legajo.lang.quantities import blank
from legajo.legal import Reference, find_references

Span = tuple[int, int]

MAX_SENTENCE_CHARS = 6000
_FENCE = re.compile(r"^[ \t>]{0,12}(`{3,20}|~{3,20})[^`\n]*$", re.MULTILINE)
_NOT_PROSE = re.compile(r"`[^`\n]{1,300}`|https?://[^\s)>\]]+")
_NUMBERS = r"\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,30}"
# Not a link, nor the definition of one.
_MARKER = re.compile(rf"\[({_NUMBERS})\](?!\()(?!: *(?:http|/))")
_QUOTATION = re.compile(r"«[^«»]{1,5000}»|“[^“”]{1,5000}”|(?<![\w\"])\"(?=\S)(?:[^\"\n]|\n(?!\n)){1,5000}+\"(?!\w)")
_BREAK = re.compile(
    r"\n[ \t>]*\n\s*|\n(?=[ \t]{0,12}(?:[-*+•|#]|\d{1,3}[.)] |[a-z]\) |\[\d{1,3}\]:? \S))"
    rf"|[.!?][\"”»)*_]{{0,3}}(?: ?\[{_NUMBERS}\]){{0,10}}\.?\s+(?=[¿¡«“\"*_(]{{0,3}}[A-ZÁÉÍÓÚÑ])"
)
_LAYOUT = re.compile(r"\s*(?:[-*+•>#|]\s*)*(?:(?:\d{1,3}(?:\.\d{1,3})*[.)]|[a-z]\))[-*]*\s+)?")

MAX_CLAIM_CHARS = 600
# Words that cite a provision without saying anything about it.
_CITING = re.compile(
    r"segun|conform(?:e|idad)|arreglo|acuerdo|virtud|amparo|tenor|vea[sn]\w*|ver|vid|cfr?|consult[ea]\w*|tambien|asi"
    r"|asimismo|ademas|igualmente|mismo|sentido|respecto|relacion|dispuesto|previsto|establecido|dispone\w?|preve\w?"
    r"|establece\w?|regula(?:n|d[oa]s?)?|senala\w?|indica\w?|dice\w?|recoge\w?|trata\w?|aplica\w*|resulta\w?|efectos"
    r"|caso|ley|base|legal|fundamento|fuentes?|referencias?|normativa|informacion|detalles?|siguientes?|concordantes"
    r"|see|also|under|pursuant|according|accordance|provide[sd]|states?|says?|appl\w+|sources?|details?|law|per"
)
_STOP = lang.words("stop")
# Best first.
_CLAUSE_ENDS = [
    re.compile(pattern)
    for pattern in (r";", r",? (?:mientras que|whereas|while|pero|but) |, (?:y|e|and) ", r" (?:y|e|and) ", r",")
]
# What introduced a reference, and is left hanging before the spaces that replaced it.
_LEAD_IN = re.compile(
    r"\b(?:(?:seg[uú]n|conforme|con arreglo|de acuerdo con|de conformidad con|en virtud|al amparo|a tenor|under"
    r"|pursuant to|according to)(?: (?:a |con |de )?lo \w{1,12} (?:en|por))?(?: (?:el|los|al|del|a los|de los))?"
    r"|el|los) {5}",
    re.IGNORECASE,
)
# Signs that a sentence speaks to someone, or of one case. Accents tell "pedimos" from "mínimos".
_APPLYING = re.compile(
    r"\b(?:(?!extremos|supremos|reclamos)[a-zñ]{3,}[aei]mos|hemos|usted(?:es)?|mis?|you|your|we|our"
    r"|[lt]es? correspond\w+ \d+"
    r"|por (?:todo )?(?:ello|lo expuesto)|por la presente|(?:este|nuestro|su) caso|los hechos son|hereby|therefore)\b"
    r"|\b(?:Sra?|Dña|Mrs?|Ms)\.|\bS\.[LA]\.|^(?:Sus?|Est[ae]s?|Dich[ao]s?|Th(?:is|ese)) ",
    re.IGNORECASE,
)
# After a marker that stands inside its clause, as in "the policy [1] allows it", comes a word that joins nothing.
_GOES_ON = re.compile(r" +(?!(?:y|e|o|pero|así|aunque|mientras|and|or|but|so|while|whereas)\b)\w")
_BEFORE_A_SUBJECT = re.compile(r"(?:^ *|[,;:] |\b(?:que|y|that|and|while) )((?:[Ee]l |[Ll]os )?)$")
_OPENS_WITH_SOURCE = re.compile(
    r"\W*(?:seg[uú]n|conforme|de acuerdo con|como (?:indica|dice|señala|consta)|according to|(?:as )?per|under"
    r"|based on|as (?:stated|set out|shown|noted))\b[^,;:]*$",
    re.IGNORECASE,
)
# Greetings, regrets and links to the sentence before. No source bears them out, and none need.
_COURTESY = re.compile(
    r"(?:(?:hola|buen[oa]s|estimad[oa]s?|querid[oa]s?|lo siento|lamento|hi|hello|dear|good|great|bad|sorry|i'm sorry)"
    r"\b[^:,]{0,30}(?:, (?-i:[A-ZÁÉÍÓÚ])[\w .]{0,20})?[:,]"
    r"|(?:s[ií]|no|yes|claro|tranquil[oa]|eso s[ií]|por (?:tanto|cierto|otro lado)|en cualquier caso|however|also)[:,]"
    r"|(?:y|pero|adem[aá]s|asimismo|lamentablemente|por desgracia|and|but|separately|unfortunately|sadly)\b,?"
    r"|(?:me temo|recuerd[ae]|[lt]e (?:recuerdo|confirmo|informo de)|os recuerdo|tenga? en cuenta"
    r"|(?:please )?(?:note|remember)"
    r"|(?:(?:el|la|the) \w+ )?(?:establece|dispone|señala|prevé|dice|indica|provides|states|says)) (?:que|that)\b"
    r"|i'm afraid(?: that)?|(?:mientras que|whereas)) +",
    re.IGNORECASE,
)
# What the writer draws from the claim, and the stump of "as provided in" where the reference was.
_AFTERWORD = re.compile(
    r", (?:so|así que|por lo que|de modo que) .*|,? (?:as|como) (?:\w+ ){0,2}\w+\.?$(?<=\bin\.)|,? como \w+\.$"
)
_EMPTIED = re.compile(r"\(\W{0,40}\)|[*_|>#]+")


@dataclass(frozen=True)
class Marker:
    start: int
    end: int
    numbers: tuple[int, ...]


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    references: list[Reference]
    markers: list[Marker]
    quotations: list[Span]


class Prose:
    def __init__(self, output: str) -> None:
        self.output = output
        self.text = _NOT_PROSE.sub(lambda match: " " * len(match[0]), blank(output, _code_blocks(output)))
        """The output with spaces in place of code and addresses."""
        self.references = find_references(self.text)
        markers = (Marker(*match.span(), _numbers(match[1])) for match in _MARKER.finditer(self.text))
        self.markers = [marker for marker in markers if marker.numbers]
        self._quotations = [match.span() for match in _QUOTATION.finditer(self.text)]
        self.sentences = self._sentences()

    def finding(self, span: Span, severity: Severity, message: str, suggestion: str | None = None) -> Finding:
        start, end = span
        text = self.output[start:end]
        return Finding(message=message, severity=severity, text=text, start=start, end=end, suggestion=suggestion)

    def positions(self, span: Span) -> range:
        """The positions in `sentences` of those that the span touches."""
        first, last = (bisect_right(self.sentences, at, key=lambda s: s.start) for at in (span[0], span[1] - 1))
        return range(first - 1, last)

    def trimmed(self, span: Span) -> Span:
        """The span without the spaces and the punctuation that it opens or ends with."""
        words = self.output[slice(*span)]
        return span[1] - len(words.lstrip(" \t\r\n,;:|>*-")), span[0] + len(words.rstrip())

    def has_words(self, sentence: Sentence) -> bool:
        return any(map(str.isalnum, self.text[sentence.start : sentence.end]))

    def own_words(self, sentence: Sentence) -> str:
        """The sentence with spaces in place of its bullet or number, references and markers."""
        text = self.text[sentence.start : sentence.end]
        spans = [(part.start - sentence.start, part.end - sentence.start) for part in sentence.references]
        spans += [(part.start - sentence.start, part.end - sentence.start) for part in sentence.markers]
        return blank(text, [layout.span(), *spans] if (layout := _LAYOUT.match(text)) else spans)

    def _sentences(self) -> list[Sentence]:
        starts = [0]
        for start, end in pairwise([0, *self._breaks(), len(self.text)]):
            while end - start > MAX_SENTENCE_CHARS:
                starts.append(start := boundary(self.text, start, start + MAX_SENTENCE_CHARS))
            starts.append(end)
        sentences = [Sentence(start, end, [], [], []) for start, end in pairwise(starts)]
        for reference in self.references:
            sentences[bisect_right(starts, reference.start) - 1].references.append(reference)
        for marker in self.markers:
            sentences[bisect_right(starts, marker.start) - 1].markers.append(marker)
        for span in self._quotations:
            sentences[bisect_right(starts, span[0]) - 1].quotations.append(span)
        return sentences

    def _breaks(self) -> Iterator[int]:
        whole = bytearray(len(self.text) + 1)
        for start, end in (*self._quotations, *((ref.start, ref.end) for ref in self.references)):
            whole[start + 1 : end] = b"\1" * (end - start - 1)
        for match in _BREAK.finditer(self.text):
            before = self.text[max(0, match.start() - 6) : match.start()]
            opens_quotation = before.rstrip(" *").endswith(":") and self.text.startswith(tuple('>«“"'), match.end())
            abbreviated = match[0].rstrip(" ") == "." and is_abbreviation(self.text, match.start())
            if not (whole[match.end()] or opens_quotation or abbreviated):
                yield match.end()


def _code_blocks(output: str) -> Iterator[Span]:
    """Models often wrap a whole answer in a fence, so one that is marked as text is not code."""
    opening = None
    for fence in _FENCE.finditer(output):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]):
            language = opening[0].strip(" \t\r>`~").lower()
            is_all = not language and not output[: opening.start()].strip() and not output[fence.end() :].strip()
            if not is_all and language not in ("text", "txt", "plaintext", "markdown", "md"):
                yield opening.start(), fence.end()
            opening = None


def _numbers(listed: str) -> tuple[int, ...]:
    """Sources count from 1, so `rows[0]` and `[0, 1]` are no markers; nor is a range as wide as `[1-100]`."""
    ranges = [[int(number) for number in re.findall(r"\d+", part)] for part in re.split("[,;]", listed)]
    if any(0 in ends or max(ends) - min(ends) > 30 for ends in ranges):
        return ()
    return tuple(dict.fromkeys(n for ends in ranges for n in range(min(ends), max(ends) + 1)))


@dataclass(frozen=True)
class Claim:
    text: str
    references: list[Reference]
    """Those that are cited for it together."""
    span: Span
    in_full: str = ""
    """The text with "the law" where a reference was its subject: a sentence with none reads as an order."""
    borrowed: bool = False
    """The sentence only points at the provision ("véase el art. 5"), so this is the sentence next to it."""

    @property
    def applies(self) -> bool:
        """It applies the provision to a case ("le requerimos que pague"), and need not say what it provides."""
        return bool(_APPLYING.search(self.text))


@dataclass(frozen=True)
class MarkedClaim:
    text: str
    span: Span
    numbers: tuple[int, ...]
    """Those of the sources that are cited for it together."""


def marked_claims(prose: Prose, sentence: Sentence) -> Iterator[MarkedClaim]:
    """Return what each marker vouches for.

    A marker vouches for the words since the marker before it. What follows the last is the writer's own.
    """
    words = prose.own_words(sentence)
    start = 0
    numbers: list[int] = []
    following: list[Marker | None] = [*sentence.markers[1:], None]
    for marker, after in zip(sentence.markers, following, strict=False):
        numbers += marker.numbers
        end = marker.end - sentence.start
        rest = words[end : after.start - sentence.start if after else None]
        if after and not substance(rest):
            continue
        if opening := _OPENS_WITH_SOURCE.match(words, start, end):
            start = opening.end()
        if not substance(words[start:end]) or _GOES_ON.match(rest):
            if after:
                continue
            end = len(words)
        text = _tidy(re.sub(r"(?<=\S) *\| *(?=\w)", ": ", words[max(start, end - MAX_CLAIM_CHARS) : end]))
        yield MarkedClaim(text, (sentence.start + start, sentence.start + end), tuple(dict.fromkeys(numbers)))
        start, numbers = end, []


def claims(prose: Prose) -> Iterator[Claim]:
    """A claim for each reference or run of references. Its text is empty where nothing is claimed."""
    for position, sentence in enumerate(prose.sentences):
        if not sentence.references:
            continue
        words = prose.own_words(sentence)
        for references, (start, end) in _clauses(sentence, words):
            # Of a very long clause, what is nearest to the reference.
            start = max(start, min(references[0].start - sentence.start - MAX_CLAIM_CHARS // 2, end - MAX_CLAIM_CHARS))
            text = _tidy(words[start:end])
            span = (sentence.start + start, sentence.start + end)
            if substance(text) >= 1:
                yield Claim(text, references, span, _tidy(_with_subject(sentence, words, references)[start:end]))
                continue
            before = prose.sentences[position - 1] if position else None
            text = _tidy(prose.own_words(before)) if before and not before.references else ""
            yield Claim(text if substance(text) >= 3 else "", references, span, borrowed=True)


def assertion(claim: str) -> str:
    """The claim as a sentence of its own, without the courtesies before it and the conclusions drawn after it."""
    text = claim.replace("’", "'")
    while (opening := _COURTESY.match(text)) and substance(text[opening.end() :]):
        text = text[opening.end() :]
    if (afterword := _AFTERWORD.search(text)) and substance(text[: afterword.start()]) >= 3:
        text = text[: afterword.start()]
    return f"{text[:1].upper()}{text[1:].rstrip(' ,.;:')}."


def substance(text: str) -> int:
    """How many of its words say something."""
    return sum(word not in _STOP and not _CITING.fullmatch(word) for word in re.findall(r"[^\W\d_]{3,}", fold(text)))


def _tidy(words: str) -> str:
    text = re.sub(r" (?=[,.;:])", "", one_line(_EMPTIED.sub(" ", one_line(_LEAD_IN.sub(" ", words)))))
    return text.lstrip(",.;:) ")[:MAX_CLAIM_CHARS]


def _with_subject(sentence: Sentence, words: str, references: list[Reference]) -> str:
    start, end = references[0].start - sentence.start, references[-1].end - sentence.start
    opening = _BEFORE_A_SUBJECT.search(words, max(0, start - 30), start)
    if not (opening and _GOES_ON.match(words, end)):
        return words
    start = opening.start(1)
    return words[:start] + ("la ley" if opening[1] else "the law").ljust(end - start)[: end - start] + words[end:]


def _clauses(sentence: Sentence, words: str) -> list[tuple[list[Reference], Span]]:
    """The sentence shared out among its references. Those with no words of their own join their neighbours."""
    spans = [(ref.start - sentence.start, ref.end - sentence.start) for ref in sentence.references]
    cuts = [_cut(words, one, following) for one, following in pairwise(spans)]
    clauses: list[tuple[list[Reference], Span]] = []
    for reference, (start, end) in zip(sentence.references, pairwise([0, *cuts, len(words)]), strict=True):
        if clauses and min(substance(words[start:end]), substance(words[slice(*clauses[-1][1])])) < 2:
            together, (start, _) = clauses.pop()
            clauses.append(([*together, reference], (start, end)))
        else:
            clauses.append(([reference], (start, end)))
    return clauses


def _cut(words: str, one: Span, following: Span) -> int:
    if words[one[1] :].startswith(")"):
        return one[1] + 1
    for pattern in _CLAUSE_ENDS:
        if ends := list(pattern.finditer(words, one[1], following[0])):
            # A reference that opens its clause takes the words after it, and one that closes it leaves them.
            return ends[0 if not substance(words[one[1] : ends[0].start()]) else -1].start()
    return following[0]
