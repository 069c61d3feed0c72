"""What a sentence claims of each provision that it cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from legajo.knowledge.provisions import Reference
from legajo.search.stopwords import STOP_WORDS
from legajo.tasks.gate.prose import Prose, Sentence, Span
from legajo.text import fold, one_line

MAX_CLAIM_CHARS = 600
# Words that cite a provision without saying anything about it.
_CITING = re.compile(
    r"segun|conform(?:e|idad)|arreglo|acuerdo|virtud|amparo|tenor|vea[sn]\w*|ver|vid|cfr?|consult[ea]\w*|tambien|asi"
    r"|asimismo|ademas|igualmente|mismo|sentido|respecto|relacion|dispuesto|previsto|establecido|dispone\w?|preve\w?"
    r"|establece\w?|regula(?:n|d[oa]s?)?|senala\w?|indica\w?|dice\w?|recoge\w?|trata\w?|aplica\w*|resulta\w?|efectos"
    r"|caso|ley|base|legal|fundamento|fuentes?|referencias?|normativa|informacion|detalles?|siguientes?|concordantes"
    r"|see|also|under|pursuant|according|accordance|provide[sd]|states?|says?|appl\w+|sources?|details?|law|per"
)
_STOP = frozenset[str]().union(STOP_WORDS["es"], STOP_WORDS["en"])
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
    r"|por (?:todo )?(?:ello|lo expuesto)|por la presente|(?:este|nuestro|su) caso|los hechos son|hereby|therefore)\b"
    r"|\b(?:Sra?|Dña|Mrs?|Ms)\.|\bS\.[LA]\.|^(?:Sus?|Est[ae]s?|Dich[ao]s?|Th(?:is|ese)) ",
    re.IGNORECASE,
)
_EMPTIED = re.compile(r"\(\W{0,40}\)|[*_|>#]+")


@dataclass(frozen=True)
class Claim:
    text: str
    references: list[Reference]
    """Those that are cited for it together."""
    borrowed: bool = False
    """The sentence only points at the provision ("véase el art. 5"), so this is the sentence next to it."""

    @property
    def applies(self) -> bool:
        """It applies the provision to a case ("le requerimos que pague"), and need not say what it provides."""
        return bool(_APPLYING.search(self.text))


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
            if substance(text) >= 1:
                yield Claim(text, references)
                continue
            before = prose.sentences[position - 1] if position else None
            text = _tidy(prose.own_words(before)) if before and not before.references else ""
            yield Claim(text if substance(text) >= 3 else "", references, borrowed=True)


def substance(text: str) -> int:
    """How many of its words say something."""
    return sum(word not in _STOP and not _CITING.fullmatch(word) for word in re.findall(r"[^\W\d_]{3,}", fold(text)))


def _tidy(words: str) -> str:
    text = re.sub(r" (?=[,.;:])", "", one_line(_EMPTIED.sub(" ", one_line(_LEAD_IN.sub(" ", words)))))
    return text.lstrip(",.;:) ")[:MAX_CLAIM_CHARS]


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
