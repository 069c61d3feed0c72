"""Small text helpers that every layer needs."""

import hashlib
import math
import re
import unicodedata

from legajo.errors import UnreadableDocument

_MARKS = re.compile("[\u0300-\u036f]")
# Best first: paragraph, line, sentence, clause, word.
_BOUNDARIES = [re.compile(p) for p in (r"\n\s*\n", r"\n", r"[.!?]\s|[。！？]", r"[;:,]\s|[，；]", r"\s")]
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WIDE = re.compile(r"[^\x00-\u024f]|[\d\W](?<!\s)")


def fold(text: str) -> str:
    """Lower case without accents, for comparing text as people type it."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _MARKS.sub("", unicodedata.normalize("NFKD", text))).casefold()


def decode(content: bytes) -> str:
    """A file's bytes as NFC text with `\\n` line ends."""
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"], threshold=math.inf)
    match = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if match is None:
        raise UnreadableDocument("It is not text in a known encoding. Save it as UTF-8.")
    return normalise(str(match).replace("\0", ""))


def normalise(text: str) -> str:
    """NFC with `\\n` line ends: how every text is stored."""
    return unicodedata.normalize("NFC", storable(re.sub("\r\n?", "\n", text.lstrip("\ufeff"))))


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which no database takes."""
    return _UNSTORABLE.sub("\ufffd", text)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def wording_key(text: str) -> str:
    """Equal for two texts that differ only in case, accents, spacing or the final stop."""
    return digest(one_line(fold(text)).rstrip(". "))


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


def estimate_tokens(text: str) -> int:
    """A cautious count with no model: a token for each digit, sign or non-Latin character, 3.5 others to a token."""
    wide = len(_WIDE.findall(text))
    return wide + -(-(len(text) - wide) * 2 // 7)
