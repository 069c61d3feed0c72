"""Provision keys, read from "artículos 5, 7 bis y 9 a 12", and the words that laws are named with.

All those words are folded, and none names a particular law.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from legajo.core.text import Folded
from legajo.lang.quantities import FEMININE_ORDINALS, read_digits, read_spelled, read_suffix

MONTH = "(?:enero|febrero|marzo|abril|mayo|junio|julio|agosto|sep?tiembre|octubre|noviembre|diciembre)"

_VERBS = re.compile(
    r"(?:establece|dispone|regula|dice|senala|indica|preve|permite|prohibe|exige|obliga|fija|reconoce|define|recoge"
    r"|contempla|determina|impone|castiga|sanciona|tipifica|garantiza|consagra|otorga|concede|atribuye|limita|trata"
    r"|aplica|declara|protege|enumera|requiere|habla|puede|debe|tiene|da|deriva|emana|motiva|incentiva|priva)n?"
    r"|(?:previst|establecid|regulad|referid|definid|dispuest|citad|mencionad|recogid|contenid)[oa]s?"
    r"|\w{3,}(?:aban?|ieran?|eran|aran|ando|iendo|mente)|podra|debera|proclama|habilita|autoriza|delimita|concreta"
)
COUNTRY = re.compile(
    r"espan(?:a|ol|ola)|mexic\w+|argentin[ao]|chile(?:n[ao])?|colombia(?:n[ao])?|peru(?:an[ao])?|ecuador|ecuatorian[ao]"
    r"|venez\w+|bolivia(?:n[ao])?|uruguay[ao]?|paraguay[ao]?|cuba(?:n[ao])?|guatemal\w+|hondur\w+|nicarag\w+|panam\w+"
    r"|salvador\w*|costa|costarricense|dominican[ao]|brasil\w*|portug\w+|franc(?:ia|es|esa)|aleman(?:a|ia)?|italia\w*"
    r"|suiz[ao]|belga|andorra\w*|nacion|republica"
)
_REGION = re.compile(
    r"catal[au]\w+|cat|vasc[ao]|euskadi|navarr[ao]|galleg[ao]|galicia|aragon\w*|andalu\w+|valencia\w*|madri\w+"
    r"|balear\w*|canari[ao]s?|asturia\w+|cantabr\w+|murcia\w*|extremadura|castilla|rioja|comunidad|provincia"
    r"|foral|federal|militar|europe[ao]|autonomic[ao]"
)
_ADJECTIVE = re.compile(r"\w{3,}(?:al|ales|il|iles|an[ao]s?|ense|ari[ao]s?|iv[ao]s?|icos?)|aduanero|publicas?")

# The words with which English names a law that is written in Spanish.
IN_SPANISH = {
    **{"act": "ley", "law": "ley", "code": "codigo", "statute": "estatuto", "constitution": "constitucion"},
    **{"civil": "civil", "criminal": "penal", "penal": "penal", "commercial": "comercio", "commerce": "comercio"},
    **{"labour": "trabajo", "labor": "trabajo", "workers": "trabajadores", "tax": "tributario", "general": "general"},
    **{"companies": "sociedades", "capital": "capital", "urban": "urbanos", "leases": "arrendamientos"},
    **{"procedure": "enjuiciamiento", "property": "propiedad", "horizontal": "horizontal", "data": "datos"},
    **{"protection": "proteccion", "intellectual": "intelectual", "insolvency": "concursal"},
}
_INITIALS_SHAPE = re.compile(r"[b-df-hj-np-tv-xz]{2,8}|[a-z]{2}|(?:l|tr|r)[b-df-hj-np-tv-z][a-z]{1,6}|lo[pt][dcj]\w*")

MAX_PROVISIONS = 500
_MAX_HEADING = 400
UNNUMBERED = "unnumbered"

OPENING = re.compile(
    r"(?=[acdes§])(?:(?<![a-z0-9])(?:"
    r"(?P<article>articulos?|articles?|artigos?|art(?:s|ic|o)?(?:\.?º)?)"
    r"|(?P<clause>clausulas?|clauses?|estipulacion(?:es)?)"
    r"|(?P<section>sections?|secs?(?=\.))"
    r"|disp(?:osicion(?:es)?|\.)?\s{0,3}(?:(?P<additional>adicional(?:es)?|adic|ad)|(?P<final>final(?:es)?)"
    r"|(?P<transitional>transitorias?|trans)|(?P<repealing>derogatorias?|derog))"
    r"|(?P<initials>d\.?[atf])(?=\.?\s[0-9]{1,2}\.?º)"
    r")(?![a-z])|(?P<sign>§§?))"
)
_INITIALS = {"a": "additional", "t": "transitional", "f": "final"}
_DISPOSITIONS = ("additional", "transitional", "final", "repealing")
_GAP = re.compile(r"\.? {0,4}\n? {0,4}(?:(?:n\.?º|num\.|numero|nro\.|no\.) {0,2})?")
_SOLE = re.compile(r"unic[oa]\b")
_SUBDIVISION = re.compile(
    r"\.(?P<dotted>[0-9]{1,3})(?![0-9])(?:\.?º)?"
    r"| ?\((?P<bracketed>[0-9]{1,2}|[a-z]|[ivx]{2,4})\)"
    r"|(?:\. ?|,? )(?P<closed>[a-z])\)"
    r"|[.-]?(?P<attached>[a-z])(?![a-z0-9]|\.[a-z])"
    r"| (?P<spaced>[b-df-km-np-rtvwxz])(?![a-z0-9]|\.[a-z ])"
)
_HYPHENATED = re.compile(r"-[0-9]{1,3}(?![0-9])")
_TRANSITIONAL = re.compile(r" {1,3}transitorios?\b")
_RANGE = re.compile(r"\s{1,4}(?:al?|hasta(?: el)?|to|through)\s{1,4}| ?- ?")
_LIST = re.compile(r",?\s{1,4}(?P<last>y/o|[yeou]|ni|and|or|&)\s{1,4}(?:el )?|,\s{0,4}")
_QUANTITY = re.compile(
    rf"[/%€]|[.,][0-9]{{3}}|\s(?:[%€]|(?:dias?|mes|meses|anos?|horas?|semanas?|euros?|veces|por ciento|por 100"
    rf"|days?|weeks?|months?|years?|times|de {MONTH})\b)"
)
_LONG_WORD = re.compile(r" (?!ambos)([a-z]{4,30}s)\b")
_HEADING_START = re.compile(r"[\s#\[]*")
_NO_NUMBER = re.compile(r"[\s#]*art(?:iculo|\.)? ?(?:\(?(?:\.{2,}|…)|innumerado)")
_BARE_CLAUSE = re.compile(r" ?(?:[.:-]|$)")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a law calls itself, as the first word of its name or, in English, the last.
KINDS = _words(
    "ley codigo cod estatuto estatutos reglamento constitucion directiva decreto convenio convencion tratado orden "
    "ordenanza resolucion carta compilacion circular instruccion contrato acuerdo pacto "
    "act code regulation regulations directive constitution treaty convention charter statute law rules agreement"
)
OPENERS = KINDS | _words("real texto")
PARTICLES = _words("de del la las el los y e a al para por en sobre contra of the and on for to")
# Kinds that are as often ordinary nouns: "la constitución de la junta".
COMMON_NOUNS = KINDS - _words("ley codigo cod estatuto")
# Part of a title, but people leave them out.
OPTIONAL = _words("organica reguladora regulador texto refundido tr vigente actual")
_FUNCTION_WORDS = _words(
    "que se no ni o u si su sus un una unos unas lo le les es son ha han fue era sera esta este estos estas ese esa "
    "con sin como cuando donde cual cuyo cuya segun ante tras entre desde hasta pero sino aunque porque pues ya mas "
    "solo tambien tampoco asi me mi te tu nos yo hay cada todo toda todos art arts articulo articulos disposicion "
    "respecto relativo relativa aprobado aprobada modificado modificada mediante durante salvo siempre "
    "is are was has have does do in by or as at it its if so be we an that which with this not may must shall will "
    "what says states provides requires sets article section"
)
# "de" that begins a phrase of the sentence rather than more of the name.
IDIOMS = _words("forma manera modo acuerdo conformidad aplicacion hecho nuevo oficio pleno")


def ends_name(word: str) -> bool:
    return word in _FUNCTION_WORDS or _VERBS.fullmatch(word) is not None


def is_place(word: str) -> bool:
    """Whether the word says whose law it is: "catalán", "Chile", "militar"."""
    return bool(COUNTRY.fullmatch(word) or _REGION.fullmatch(word))


def qualifies(word: str) -> bool:
    """Whether the word, in lower case after a name, would make it the name of another law."""
    return is_place(word) or (_ADJECTIVE.fullmatch(word) is not None and not ends_name(word))


def looks_like_initials(word: str) -> bool:
    """Return whether a word can only be initials, such as "lph" or "et", in a text whose case says nothing."""
    return _INITIALS_SHAPE.fullmatch(word) is not None and word not in PARTICLES and not ends_name(word)


@dataclass(frozen=True)
class Item:
    """One number of a citation, with what follows it: 76, "bis", ("2", "f")."""

    number: int
    suffix: str
    subdivisions: tuple[str, ...]
    end: int

    @property
    def label(self) -> str:
        return f"{self.number} {self.suffix}".rstrip()

    @property
    def paragraph(self) -> str:
        return next((part for part in self.subdivisions[:1] if part.isdigit()), "")

    def narrower(self) -> list[str]:
        """Labels under which a law may keep this as a provision of its own, longest first: "7.2", "76 f"."""
        labels = [self.label]
        for part in self.subdivisions:
            labels.append(labels[-1] + ("." if part.isdigit() else "" if part[0] == "-" else " ") + part)
        return labels[:0:-1]


@dataclass
class Citation:
    """The provisions named after one opening word."""

    kind: str
    end: int
    plural: bool = False
    is_range: bool = False
    paragraph: str = ""
    labels: dict[str, list[str]] = field(default_factory=dict)  # each with its narrower readings

    def add(self, item: Item) -> None:
        self.labels.setdefault(item.label, []).extend(item.narrower())
        self.end = item.end


def heading_provisions(title: str) -> list[str]:
    """The keys of the provisions that a heading defines; none for any other heading."""
    folded = Folded(title[:_MAX_HEADING])
    start = indent.end() if (indent := _HEADING_START.match(folded.text)) else 0
    opening = OPENING.match(folded.text, start)
    if not opening:
        return _bare_clause(folded, start)
    if citation := read_citation(folded, opening):
        return [f"{citation.kind} {(narrower or [label])[0]}" for label, narrower in citation.labels.items()]
    kind = opening.lastgroup
    unnumbered = kind in _DISPOSITIONS and not opening[0].endswith("s")
    return [f"{kind} sole"] if unnumbered and _BARE_CLAUSE.match(folded.text, opening.end()) else []


def outline_provisions(titles: Iterable[str]) -> list[list[str]]:
    """The keys of each heading of a document. "Art. ...-", added with no number, goes by the article before it."""
    found, last = [], ""
    for title in titles:
        keys = heading_provisions(title)
        if keys and keys[-1].startswith("article"):
            last = keys[-1]
        elif last and _NO_NUMBER.match(Folded(title[:40]).text):
            keys = [f"{last} {UNNUMBERED}"]
        found.append(keys)
    return found


def describe_provision(key: str) -> str:
    """A key as readable text: "article 348 bis", "additional provision 1", "sole article"."""
    kind, _, label = key.partition(" ")
    noun = f"{kind} provision" if kind in _DISPOSITIONS else kind
    if label.endswith(UNNUMBERED):
        return f"the unnumbered article after {noun} {label.removesuffix(UNNUMBERED).rstrip()}"
    return f"sole {noun}" if label == "sole" else f"{noun} {label}".rstrip()


def read_citation(folded: Folded, opening: re.Match[str]) -> Citation | None:
    kind = opening.lastgroup or ""
    kind = _INITIALS[opening[0][-1]] if kind == "initials" else "section" if kind == "sign" else kind
    position = gap.end() if (gap := _GAP.match(folded.text, opening.end())) else opening.end()
    # After a whole word a dot ends the sentence: "…en este artículo. 2. Los socios…"
    abbreviated = len(opening[0]) <= 5 or opening[0].endswith(("adic", "ad", "trans", "derog"))
    if not abbreviated and folded.text.startswith(".", opening.end()):
        return None
    if sole := _SOLE.match(folded.text, position):
        return Citation(kind, sole.end(), labels={"sole": []})
    if opening[0] == "art" and position == opening.end() + 1 and not read_digits(folded.text, position):
        return None  # the English noun
    plural = opening[0].endswith(("s", "§§")) and not opening[0].endswith("trans")
    return read_numbers(folded, position, kind, plural=plural)


def read_numbers(folded: Folded, position: int, kind: str, *, plural: bool) -> Citation | None:
    """A number, a list or a range."""
    spelled = read_digits(folded.text, position) is None
    item = _read_item(folded, position, spelled=spelled, hyphenated=not plural)
    if not item:
        return None
    citation = Citation(kind, item.end, plural, paragraph=item.paragraph)
    citation.add(item)
    for _ in range(MAX_PROVISIONS):
        item = _extend(citation, folded, item, spelled=spelled)
        if not item or len(citation.labels) >= MAX_PROVISIONS:
            break
    if kind == "article" and (transitional := _TRANSITIONAL.match(folded.text, citation.end)):
        citation.kind, citation.end = "transitional", transitional.end()
    if len(citation.labels) > 1:
        citation.paragraph = ""
    return citation


def _extend(citation: Citation, folded: Folded, last: Item, *, spelled: bool) -> Item | None:
    """Add the next number of a list or range, if there is one."""
    link = _RANGE.match(folded.text, citation.end) or _LIST.match(folded.text, citation.end)
    item = link and _read_item(folded, link.end(), spelled=spelled, hyphenated=False)
    if not link or not item:
        return None
    if last.subdivisions and not item.subdivisions and folded.text[item.end - 1] == "º":
        citation.end = item.end  # "149.1.6.ª y 8.ª"
        return last
    if _is_next_paragraph(last, item, plural=citation.plural):
        citation.end = item.end
        return Item(last.number, last.suffix, (str(item.number),), item.end)
    if not citation.plural and _counts_something(folded, item.end):
        return None
    if link.re is _RANGE:
        if (item.number, bool(item.suffix)) <= (last.number, False) or (not citation.plural and "-" in link[0]):
            return None
        citation.is_range = True
        if len(citation.labels) + item.number - last.number < MAX_PROVISIONS:
            suffix = item.suffix if item.suffix == last.suffix else ""
            for number in range(last.number + 1, item.number + (item.suffix != suffix)):
                citation.labels.setdefault(f"{number} {suffix}".rstrip(), [])
    elif not citation.plural and not (link["last"] and item.number >= last.number):
        return None
    citation.add(item)
    return item


def _counts_something(folded: Folded, position: int) -> bool:
    """Whether a noun follows, as in "aplica el artículo 5 a 30 trabajadores"."""
    noun = _LONG_WORD.match(folded.text, position)
    return bool(noun and not (noun[1] in OPENERS or ends_name(noun[1]) or looks_like_initials(noun[1])))


def _is_next_paragraph(last: Item, item: Item, *, plural: bool) -> bool:
    """Whether the 2 of "54.1 y 2" is a paragraph."""
    if not last.paragraph or item.paragraph or item.suffix:
        return False
    step = item.number - int(last.paragraph)
    return 0 < step <= 3 and item.number < last.number if plural else 0 < step <= 9


def _read_item(folded: Folded, position: int, *, spelled: bool, hyphenated: bool) -> Item | None:
    text = folded.text
    found = read_spelled(folded, position) if spelled else read_digits(text, position)
    if not found or _QUANTITY.match(text, found[1]):
        return None
    suffix, end = read_suffix(text, found[1])
    parts = []
    if hyphenated and (hyphen := _HYPHENATED.match(text, end)):
        parts.append(hyphen[0])
        end = hyphen.end()
    while len(parts) < 6 and (part := _SUBDIVISION.match(text, end)):
        parts.append(part[part.lastgroup or 0])
        end = part.end()
    return Item(found[0], suffix, tuple(parts), end)


def _bare_clause(folded: Folded, start: int) -> list[str]:
    """Spanish contracts head their clauses with the ordinal alone: "QUINTA.- Precio"."""
    found = read_spelled(folded, start)
    if found and folded.text[start : found[1]].split()[-1] in FEMININE_ORDINALS:
        suffix, end = read_suffix(folded.text, found[1])
        if _BARE_CLAUSE.match(folded.text, end):
            return [f"clause {found[0]} {suffix}".rstrip()]
    return []
