"""Text folded for matching, which still knows where each character was written."""

import re
from bisect import bisect_right
from functools import lru_cache

from legajo.text import fold

_NOT_PLAIN = re.compile(r"[^\n -)+-^a-~]")
_INVISIBLE = re.compile("[\u0300-\u036f\u00ad\u200b]")
# Markdown's emphasis counts as space, so that "**artículo 5** LSC" reads as it looks.
_SIGNS = {"º": "º", "°": "º", "ª": "º", "*": " ", "_": " ", "`": " ", "–": "-", "‑": "-", "’": "'"}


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

    def written(self, start: int, end: int) -> str:
        return self._original[self.offset(start) : self.offset(end)]
