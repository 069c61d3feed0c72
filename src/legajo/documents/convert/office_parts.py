"""What Office files are made of: a ZIP archive of XML parts, and the rules by which they show numbers."""

import io
import operator
import posixpath
import re
import zipfile
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import TypeAlias
from urllib.parse import unquote

from lxml import etree

from legajo import lang
from legajo.documents.convert.converted import (
    MAX_ARCHIVE_ENTRIES,
    MAX_EXPANDED_BYTES,
    MAX_NESTING,
    MAX_PART_BYTES,
    check_limit,
    stated_title,
)
from legajo.errors import LimitExceeded, UnreadableDocument

Element: TypeAlias = etree._Element

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
ENCRYPTED = "The file is encrypted with a password. Save a copy without the password."

_ROMAN = [(1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"), (40, "xl")]

_IN_WORDS = {"ordinalText": "ordinals", "cardinalText": "cardinals"}

# A piece of a number format: quoted text, an escape, padding, a bracket, a keyword or one character.
_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|e[-+]0+|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = {"0", "#", "?"}
_MAX_FORMAT = 255
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


class Archive:
    def __init__(self, content: bytes, inside: "Archive | None" = None) -> None:
        """An archive `inside` another shares its limit on what is expanded."""
        self._outermost: Archive = inside._outermost if inside else self
        if content.startswith(COMPOUND_FILE):
            refuse_encrypted(content)
            raise UnreadableDocument("The file is in the Office 97-2003 format. Save it as .docx, .xlsx or .pptx.")
        self._zip = zipfile.ZipFile(io.BytesIO(content))
        entries = self._zip.infolist()
        check_limit(len(entries), MAX_ARCHIVE_ENTRIES, "parts")
        check_limit(sum(entry.file_size for entry in entries), MAX_EXPANDED_BYTES, "bytes once expanded")
        if any(entry.flag_bits & 1 for entry in entries):
            raise UnreadableDocument(ENCRYPTED)
        self.names = {entry.filename for entry in entries}
        self._bytes_read = 0

    def _charge(self, name: str, limit: int) -> int:
        size = self._zip.getinfo(name).file_size
        check_limit(size, limit, "bytes of markup in one part")
        # A part can be referred to many times.
        self._outermost._bytes_read += size
        check_limit(self._outermost._bytes_read, MAX_EXPANDED_BYTES, "bytes once expanded")
        return size

    def read(self, name: str, limit: int = MAX_PART_BYTES) -> bytes:
        size = self._charge(name, limit)
        with self._zip.open(name) as part:
            return part.read(size)

    def stream(self, name: str, *tags: str) -> Iterator[Element]:
        """The elements of these names in a part too large to hold as a tree. Each is emptied after its turn."""
        self._charge(name, MAX_EXPANDED_BYTES)
        with self._zip.open(name) as part:
            for _, element in etree.iterparse(part, tag=[f"{{*}}{tag}" for tag in tags], resolve_entities=False):
                yield element
                element.clear()

    def xml(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        try:
            return etree.fromstring(self.read(name), parser)
        except etree.XMLSyntaxError as error:
            if "Excessive depth" in str(error):
                raise too_deep() from error
            raise

    def links(self, name: str) -> dict[str, tuple[str, str]]:
        """The parts that an Office part refers to, by id: the kind of link and the part's name."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self.names:
            return {}
        return {
            link.get("Id", ""): (link.get("Type", "").rpartition("/")[2], target)
            for link in self.xml(listing)
            if (target := resolve(name, link.get("Target", ""))) in self.names
        }

    def linked(self, name: str) -> dict[str, str]:
        """The parts that an Office part refers to, by kind. Those of the package itself are under the name ""."""
        return dict(self.links(name).values())

    def title(self) -> str:
        properties = self.linked("").get("core-properties")
        return stated_title(self.xml(properties).findtext("{*}title") or "") if properties else ""


def resolve(source: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), unquote(target))).lstrip("/")


def refuse_encrypted(content: bytes) -> None:
    """Raise if the file is encrypted, which Office marks with a stream of this name in a compound file."""
    if "EncryptedPackage".encode("utf-16-le") in content:
        raise UnreadableDocument(ENCRYPTED)


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"The file is nested more than {MAX_NESTING} levels deep. Save it again as PDF or text.")


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str) -> str:
    """An attribute in any namespace, as Office has two for everything: transitional and strict."""
    pairs = [] if element is None else element.items()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), "")


def is_on(switch: Element | None) -> bool:
    """Whether a property such as bold is set. `<b/>` sets it, and `<b val="0"/>` does not."""
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


_ROMAN += [(10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")]


def list_number(number: int, style: str, language: str = "en") -> str:
    """An item's number in one of Word's styles, such as `lowerLetter`. In digits where the style is not known."""
    if style == "none":
        return ""
    if style == "decimalZero":
        return f"{number:02}"
    if not 0 < number < 4000:
        return str(number)
    if style == "ordinal" and language in ("en", "es"):
        ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        return f"{number}{ending if language == 'en' else 'º'}"
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman"):
        text = ""
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            text += letters * times
    else:
        return _in_words(number, style, language).capitalize()
    return text.upper() if style.startswith("upper") else text


def _in_words(number: int, style: str, language: str) -> str:
    known = lang.languages().get(language)
    words = known.numbers.get(_IN_WORDS.get(style, ""), {}) if known else {}
    if number in words:
        return words[number][0]
    tens, units = number // 10 * 10, number % 10
    if tens not in words or not 20 < number < 100:
        return str(number)
    if language == "en":
        return f"{_in_words(tens, 'cardinalText', language)}-{words[units][0]}"
    if style == "cardinalText":
        return lang.label(language, "tens and units", words[tens][0], words[units][0])
    return f"{words[tens][0]} {words[units][0]}"


def plain_number(value: float) -> str:
    """With the 15 digits that a spreadsheet keeps."""
    return f"{value:.0f}" if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"


def formatted_number(value: float, code: str) -> str:
    """A number under a spreadsheet's format code, such as `#,##0.00 "€"` (ECMA-376, part 1, 18.8.31).

    Separators are the English ones, since a file does not store those of its author. Dates are not handled here.
    """
    if code in ("", "General", "@") or len(code) > _MAX_FORMAT or not abs(value) < 1e100:
        return plain_number(value)
    tokens, signed = _section(value, _sections(code))
    number = abs(Decimal(f"{value:.15g}")) * 100 ** tokens.count("%")
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    texts = [plain_number(abs(value)) if token.lower() in ("general", "@") else _literal(token) for token in tokens]
    if places and "/" in tokens[places[0] :]:
        _fill_fraction(texts, tokens, places, number)
    elif places:
        _fill_digits(texts, tokens, places, number)
    text = " ".join("".join(texts).split())
    return f"-{text}" if signed and value < 0 and re.search("[1-9]", text) else text


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return [section for section in sections[:3] if "@" not in section] or [["General"]]


def _section(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The part of a format that applies, and whether a minus sign is still to be written."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    if any(conditions):
        for section, test in zip(sections, conditions, strict=True):
            if test is None or _COMPARE.get(test[1], operator.ne)(value, float(test[2])):
                return section, not {"-", "\\-", "(", "\\("} & set(section[:3])
        return ["General"], True
    if value < 0 and len(sections) > 1:
        # Red alone marks a loss on the screen, and text has no colour.
        is_marked = _unpadded(sections[1]) != _unpadded(sections[0])
        return sections[1], not is_marked
    return sections[2 if value == 0 and len(sections) > 2 else 0], True


def _unpadded(tokens: list[str]) -> str:
    return "".join(map(_literal, tokens)).replace(" ", "")


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[_*":
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


def _fill_digits(texts: list[str], tokens: list[str], places: list[int], number: Decimal) -> None:
    """Put the number's digits in `texts`, where the format has a place for one."""
    point = tokens.index(".") if "." in tokens[max(places[0] - 1, 0) :] else len(tokens)
    whole, decimals = [i for i in places if i < point], [i for i in places if i > point]
    grouped = False
    for index in range(places[0], len(tokens)):
        if tokens[index] == ",":
            texts[index] = ""
            if whole and index < whole[-1]:
                grouped = True
            else:
                number /= 1000
        elif tokens[index][:2].upper() in ("E+", "E-"):
            step = max(len(whole), 1)
            # Rounded first, since 999.9 may become 1.00E+03.
            rounded = Context(prec=step + len(decimals), rounding=ROUND_HALF_UP).plus(number)
            exponent = rounded.adjusted() // step * step if number else 0
            number, texts[index] = number.scaleb(-exponent), f"E{exponent:+0{len(tokens[index]) - 1}}"
    before, _, after = f"{_EXACT.quantize(number, Decimal(1).scaleb(-len(decimals))):f}".partition(".")
    before = before.lstrip("0").zfill(sum(tokens[index] == "0" for index in whole))
    after = after.rstrip("0").ljust(sum(tokens[index] == "0" for index in decimals), "0")
    for position, index in enumerate(decimals):
        texts[index] = after[position : position + 1]
    if point < len(tokens):
        texts[point] = "." if after else ""
    if grouped:
        before = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", before)
    for index in reversed(whole[1:]):
        before, texts[index] = (before, "") if grouped else (before[:-1], before[-1:])
    if whole:
        texts[whole[0]] = before
    else:
        texts[point] = before + texts[point]


def _fill_fraction(texts: list[str], tokens: list[str], places: list[int], number: Decimal) -> None:
    bar = tokens.index("/", places[0])
    end = next((i for i in range(bar + 1, len(tokens)) if tokens[i] not in _DIGITS and not tokens[i].isdigit()), None)
    below = "".join(tokens[bar + 1 : end])
    if below.isdecimal() and int(below):
        denominator = int(below)
    else:
        denominator = Fraction(number).limit_denominator(max(10 ** len(below) - 1, 1)).denominator
    whole, rest = divmod(round(number * denominator), denominator)
    texts[places[0] : end] = [f"{whole or ''} {rest}/{denominator}".strip() if rest else str(whole)]
