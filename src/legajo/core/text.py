"""Text as every layer handles it: folded for matching, shortened and counted."""

import hashlib
import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from legajo.errors import UnreadableDocument

_MARKS = re.compile("[\u0300-\u036f]")
_LETTERS = re.compile(r"[^\W\d_]+")
_MAX_SYMBOL_LETTERS = 3
# Best first: paragraph, line, sentence, clause, word.
_BOUNDARIES = [re.compile(p) for p in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"[;:,]\s|[，；]", r"\s")]
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WIDE = re.compile(r"[^\x00-\u024f]|[\d\W](?<!\s)")
# With every encoding that chardet knows to choose from, a short Western text is often taken for a rare one.
# The Central European ones are left out because they win on a price list, whose "£" then reads "Ł".
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman", "cp850"]
_ENCODINGS += ["iso8859-15", "koi8-r", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"]
_ENCODINGS += ["gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"]

_NOT_PLAIN = re.compile(r"[^\n -)+-^a-~]")
_INVISIBLE = re.compile("[\u0300-\u036f\u00ad\u200b]")
# Markdown's emphasis counts as space, so that "**artículo 5** LSC" reads as it looks.
_SIGNS = {"º": "º", "°": "º", "ª": "º", "*": " ", "_": " ", "`": " ", "–": "-", "‑": "-", "’": "'"}


def fold(text: str) -> str:
    """Lower case without accents, for comparing text as people type it."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text))).casefold()


def decode(content: bytes, *, names_its_charset: bool = False) -> str:
    """A file's bytes as NFC text with `\\n` line ends. Markup that names its charset may be in any."""
    import chardet

    among = None if names_its_charset else _ENCODINGS
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=among, prefer_superset=True)
    try:
        return normalise(content.decode(found["encoding"] or "utf-8").replace("\0", ""))
    except UnicodeDecodeError as error:
        raise UnreadableDocument("It is not text in a known encoding. Save it as UTF-8.") from error


def normalise(text: str) -> str:
    """NFC with `\\n` line ends: how every text is stored."""
    return unicodedata.normalize("NFC", storable(re.sub("\r\n?", "\n", text.lstrip("\ufeff"))))


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which no database takes."""
    return _UNSTORABLE.sub("\ufffd", text)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def wording_key(text: str) -> str:
    """Return a key shared by texts that differ only in case, accents, spacing or the final stop."""
    return digest(one_line(fold(text)).rstrip(". "))


def spelling_key(text: str) -> str:
    """Return a key shared by texts that differ only in spacing, the final stop, or capitals that say nothing.

    Accents count, since "campaña" is not "campana".
    """
    return digest(one_line(plain_case(text)).rstrip(". "))


def plain_case(text: str) -> str:
    """Return the text in lower case, but for the words whose capitals may be their meaning: "MW", "mW", "US"."""
    text = unicodedata.normalize("NFC", text)
    if text.isupper() and not any(map(str.isdigit, text)):
        return text.lower()

    def lowered(word: re.Match[str]) -> str:
        shouted = word[0].isupper() and len(word[0]) > _MAX_SYMBOL_LETTERS
        return word[0].lower() if shouted or word[0].istitle() else word[0]

    return _LETTERS.sub(lowered, text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def boundary(text: str, start: int, end: int) -> int:
    """The best place to cut in the second half of `text[start:end]`, or `end` if there is none."""
    if end >= len(text):
        return len(text)
    for pattern in _BOUNDARIES:
        if cuts := [match.end() for match in pattern.finditer(text, (start + end) // 2, end)]:
            return cuts[-1]
    return end


def shorten(text: str, limit: int) -> str:
    """At most `limit` characters, cut at a boundary and marked with an ellipsis."""
    if len(text) <= limit:
        return text
    return text[: boundary(text, 0, max(limit - 1, 0))].rstrip() + "…"


def first_few(names: Sequence[str], most: int) -> str:
    """List the first names, and say how many more there are."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def as_list(texts: Iterable[str] | str) -> list[str]:
    """Return the texts as a list, for an argument that takes one or several."""
    return [texts] if isinstance(texts, str) else list(texts)


def strings_in(value: object) -> Iterator[str]:
    """Yield every text among the values of some JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def estimate_tokens(text: str) -> int:
    """A cautious count with no model: a token for each digit, sign or non-Latin character, 3.5 others to a token."""
    wide = len(_WIDE.findall(text))
    return wide + math.ceil((len(text) - wide) / 3.5)


@lru_cache(maxsize=4096)
def _plain(character: str) -> str:
    plain = " " if character.isspace() else _SIGNS.get(character) or fold(character)
    return plain if len(plain) == 1 else character


class Folded:
    """`text` is lower case without accents; `cased` is the same length and keeps the case."""

    def __init__(self, original: str) -> None:
        self._original = original
        self._dropped = [match.start() - n for n, match in enumerate(_INVISIBLE.finditer(original))]
        self.cased = _INVISIBLE.sub("", original) if self._dropped else original
        # "İ" is the one character whose lower case is longer.
        self.text = _NOT_PLAIN.sub(lambda match: _plain(match[0]), self.cased.replace("İ", "i").lower())

    def offset(self, position: int) -> int:
        """The place in the original of a place in `text`."""
        return position + bisect_right(self._dropped, position)

    def find(self, phrase: str) -> list[tuple[int, int]]:
        """Return where the original has a phrase, whatever its case, accents and line breaks."""
        pattern = r"\s+".join(map(re.escape, Folded(phrase).text.split()))
        found = re.finditer(pattern, self.text) if pattern else ()
        return [(self.offset(match.start()), self.offset(match.end())) for match in found]

    def written(self, start: int, end: int) -> str:
        return self._original[self.offset(start) : self.offset(end)]
