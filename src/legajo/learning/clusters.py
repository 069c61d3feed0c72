"""Grouping texts by the terms that they share, in time that grows with their number."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence

MIN_OVERLAP = 0.4
TERMS_LOOKED_UP = 12
LEADERS_PER_TERM = 8
LEADERS_COMPARED = 4


def cluster(texts: Sequence[frozenset[str]]) -> list[list[int]]:
    """Positions, grouped. Each text joins the leader that it overlaps most, by Jaccard's index, or becomes one.

    It is compared only with a few recent leaders that have its rarest terms.
    """
    frequency = Counter(term for terms in texts for term in terms)
    leaders: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=LEADERS_PER_TERM))
    groups: dict[int, list[int]] = {}
    for position, terms in enumerate(texts):
        rarest = [term for count, term in sorted((frequency[term], term) for term in terms) if count > 1]
        del rarest[TERMS_LOOKED_UP:]
        candidates = Counter(leader for term in rarest for leader in leaders[term]).most_common(LEADERS_COMPARED)
        overlap, nearest = max(((_jaccard(terms, texts[leader]), leader) for leader, _ in candidates), default=(0, 0))
        if overlap >= MIN_OVERLAP:
            groups[nearest].append(position)
        else:
            groups[position] = [position]
            for term in rarest:
                leaders[term].append(position)
    return list(groups.values())


def _jaccard(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)
