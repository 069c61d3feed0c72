"""From text to the terms that keyword search compares, the part of a passage that has them, and its identifiers.

The models take F-2025-118 for F-2025-119, so codes and numbers that name one thing are compared exactly.
"""

import re
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import Stemmer

from legajo import lang
from legajo.core.text import boundary, fold
from legajo.errors import ConfigError

MAX_TERM_CHARS = 64
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which spaces do not mark the words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963])"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_LETTER}++(?:[-_./:@]{_LETTER}++)*+(?:\+\+|#)?")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_JOINERS = re.compile(r"[-_./:@+#]+")
_IDENTIFIER = re.compile(r"[\d_.@+#]")
_JOINER_AT_A_NUMBER = re.compile(r"(?<=[a-z])[-_](?=\d)|(?<=\d)[-_](?=[a-z])")
_PREFIXED_NUMBER = re.compile(r"^([a-z]{2,})(\d{2,})$")


def compact(identifier: str) -> str:
    """Return one spelling for a folded identifier: `adr-0071` and `adr0071` are the same."""
    return _JOINER_AT_A_NUMBER.sub("", identifier)


def tokens(text: str) -> list[str]:
    """Return the text's words and identifiers, folded."""
    return _TOKEN.findall(fold(text))


class Analyser:
    """Folds case and accents, drops stop words and stems.

    A text may mix languages and a query is too short to tell its own, so every word goes through the stemmer of
    each language in turn. English goes first: it leaves other languages' endings for their own stemmers.
    """

    def __init__(self, languages: Sequence[str]) -> None:
        codes = sorted({language.lower().partition("-")[0] for language in languages} - {"zh", "ja", "ko", "th"})
        codes.sort(key=lambda code: code != "en")
        try:
            self._stemmers = [Stemmer.Stemmer(code, 0) for code in codes]
        except (KeyError, UnicodeError) as error:
            raise ConfigError(
                f'"languages" has one with no stemmer: {", ".join(languages)}. Use the two-letter codes of Chinese, '
                f"Japanese, Korean, Thai or any of: {', '.join(Stemmer.algorithms())}."
            ) from error
        self._stop_words = frozenset[str]().union(*map(lang.stop_words, codes))
        self._stemming = threading.Lock()
        self._token_terms = lru_cache(maxsize=1 << 17)(self._analyse_token)
        self.fingerprint = f"{Stemmer.version()}:{','.join(codes)}"

    def terms(self, text: str) -> list[str]:
        return [term for token in tokens(text) for term in self._token_terms(token)]

    def _analyse_token(self, token: str) -> tuple[str, ...]:
        if _IS_UNSPACED.match(token):
            return (*token, *(token[start : start + 2] for start in range(len(token) - 1)))
        words = [word for word in _JOINERS.split(_PREFIXED_NUMBER.sub(r"\1-\2", token)) if word]
        stems = tuple(self._stem(word[:MAX_TERM_CHARS]) for word in words if word not in self._stop_words)
        # `39/2015` is found by its parts, and first as a whole.
        whole = words != [token] and _IDENTIFIER.search(token)
        return (compact(token)[:MAX_TERM_CHARS], *stems) if whole else stems

    def _stem(self, word: str) -> str:
        if not word.isalpha():
            return word
        with self._stemming:
            for stemmer in self._stemmers:
                word = stemmer.stemWord(word)
        return word


EXCERPT_CHARS = 600
PIECE_CHARS = 200
LEAST_COVERAGE = 0.3


def excerpt(text: str, weights: Mapping[str, float], analyser: Analyser) -> str:
    """The stretch with most of the query's weight. With little of it anywhere, as across languages, the whole."""
    if len(text) <= EXCERPT_CHARS + PIECE_CHARS // 2:
        return text
    pieces = list(_pieces(text))
    found = [weights.keys() & analyser.terms(text[start:end]) for start, end in pieces]
    best = 0.0, 0.0, text
    for first, (start, _) in enumerate(pieces):
        held = [number for number in range(first, len(pieces)) if pieces[number][1] - start <= EXCERPT_CHARS]
        weight = sum(weights[term] for term in sorted(set().union(*(found[number] for number in held))))
        # Between equals, the one that has the matches in its middle.
        centred = sum(weights[term] for number in held[1:-1] for term in found[number])
        if (weight, centred) > best[:2]:
            best = weight, centred, text[start : pieces[held[-1]][1]]
    return best[2] if best[0] >= LEAST_COVERAGE * sum(weights.values()) else text


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        yield start, (start := boundary(text, start, start + PIECE_CHARS))


MAX_IDENTIFIERS = 10
# Letters and then a number (`adr0071`, `f2025-119`, `v2.1.3`), a number with its year (`39/2015`), or a long one.
_CODE = re.compile(r"[a-z][a-z_.-]*\d.*|\d+[/-](?:19|20)\d\d|(?:19|20)\d\d[/-]\d{3,}|\d{5,}[a-z]|\d{7,}(?<!000)")
# A quarter and a half-year are times.
_PERIOD = re.compile(r"[qthst][1-4]|fy\d+|(?:0?\d|1[0-2])[/-]\d{4}")
_NUMBER = re.compile(r"\d{3,}")
_DIGITS = re.compile(r"\d+")


def identifiers_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each identifier with its series: what it has in common with the others of its sort."""
    for before, token in pairwise(["", *map(compact, tokens(text))]):
        if _CODE.fullmatch(token) and not _PERIOD.fullmatch(token):
            yield token, _DIGITS.sub("#", token)
        elif before in lang.words("numbered") and _NUMBER.fullmatch(token):
            yield token, "#"


def as_typed(identifier: str, text: str) -> str:
    """Return the identifier as the text spells it."""
    found = re.search(_spelling(identifier), text, re.IGNORECASE)
    return found[0] if found else identifier


def not_in(texts: Collection[str], asked: Collection[str]) -> list[str]:
    """Return the identifiers that none of the texts has, in any spelling."""
    return [each for each in asked if not any(re.search(_spelling(each), text, re.IGNORECASE) for text in texts)]


def _spelling(identifier: str) -> str:
    """A pattern that also finds it with a space inside, or opening a longer one: "ADR 0071", `v2.1.3` for `v2.1`."""
    return r"\b" + r"[\W_]?".join(re.findall(r"\d+|[^\W\d_]+", identifier)) + r"(?!\d)"


def names_another(text: str, asked: Collection[tuple[str, str]]) -> bool:
    """Return whether the text has none of the identifiers asked for, and has another of the same series."""
    written = " ".join(map(compact, tokens(text)))
    if any(re.search(_spelling(identifier), written) for identifier, _ in asked):
        return False
    return not {series for _, series in asked}.isdisjoint(series for _, series in identifiers_in(text))
