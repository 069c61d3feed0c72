"""Recognising copies of a text inside other texts, in time that does not grow with the number of texts sought."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, count

FORGOTTEN = "[forgotten]"
MIN_WORDS = 4
"""A shorter text could have been written twice by chance."""
MIN_LINE_WORDS = 6
# Past this, a text is recognised by its lines, and a line by its stretches.
_MAX_WORDS = 60
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
Words = tuple[str, ...]


class Quotes:
    """Whole texts, and their lines, as runs of words: case, spacing and punctuation do not matter."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._runs: set[Words] = set()
        self._lengths: dict[Words, set[int]] = defaultdict(set)
        for text in texts:
            if MIN_WORDS <= len(whole := _words(text)) <= _MAX_WORDS:
                self._add(whole)
            for line in map(_words, text.splitlines()):
                if len(line) >= MIN_LINE_WORDS:
                    for start in range(0, len(line), _MAX_WORDS):
                        self._add(line[max(min(start, len(line) - _MAX_WORDS), 0) : start + _MAX_WORDS])

    def found_in(self, text: str) -> set[Words]:
        words = _words(text)
        return {words[start:end] for start, end in self._matches(words)}

    def discard(self, runs: Iterable[Words]) -> None:
        self._runs.difference_update(runs)

    def redacted(self, text: str) -> str:
        matches = list(self._matches(_words(text)))
        if not matches:
            return text
        spans = [word.span() for word in _WORD.finditer(text)]
        parts, reached, covered = [], 0, -1
        for start, end in matches:
            if start > covered:
                parts += [text[reached : spans[start][0]], FORGOTTEN]
            covered = max(covered, end)
            reached = spans[covered - 1][1]
        return "".join(parts) + text[reached:]

    def _add(self, run: Words) -> None:
        if sum(map(str.isalpha, run)) > 1:  # a date or a row of figures is nobody's wording
            self._runs.add(run)
            self._lengths[run[:MIN_WORDS]].add(len(run))

    def _matches(self, words: Words) -> Iterator[tuple[int, int]]:
        openings = zip(*(words[skip:] for skip in range(MIN_WORDS)), strict=False)
        for start in compress(count(), map(self._lengths.__contains__, openings)):
            for length in self._lengths[words[start : start + MIN_WORDS]]:
                if start + length <= len(words) and words[start : start + length] in self._runs:
                    yield start, start + length


def _words(text: str) -> Words:
    return tuple(map(str.lower, _WORD.findall(text)))
