"""The part of a passage that is worth the reranker's time."""

from collections.abc import Iterator, Mapping

from legajo.search.analysis import Analyser
from legajo.text import boundary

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
