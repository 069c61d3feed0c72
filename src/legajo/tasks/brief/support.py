"""How strongly the tasks most like a new one support each answer. It needs no database."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

# Each is a difference in similarity over which a precedent's say falls to 1/e.
_REACH_OF_SUPPORT = 0.08
_REACH_OF_DOUBT = 0.4
_DOUBT_LIFTED_BY_A_CONFIRMATION = 0.5
_WEIGHT_OF_DOUBT = 0.7
_DOUBT_PAST_LIFTING = 2.0


@dataclass(frozen=True)
class Precedent:
    ref: str
    similarity: float
    trust: float
    right: str | None
    """The answer that was approved, or given as the correction."""
    wrong: str | None
    """The answer that was tried and failed."""


def by_support(newest_first: Sequence[Precedent]) -> list[tuple[float, list[Precedent]]]:
    """The precedents grouped by their right answer, each group with its support. The strongest of each come first.

    When an answer fails, doubt falls on the older precedents that gave it. Doubt counts by its square, so one
    failure, which may be noise, costs them little, and two or three in a row bury them, however many they are.
    """
    nearest = max((precedent.similarity for precedent in newest_first), default=0.0)
    doubt: dict[str, float] = defaultdict(float)
    groups: dict[str, list[tuple[float, Precedent]]] = defaultdict(list)
    for precedent in newest_first:
        distance = nearest - precedent.similarity
        closeness = math.exp(-distance / _REACH_OF_DOUBT)
        if precedent.right is not None:
            discount = _WEIGHT_OF_DOUBT * max(doubt[precedent.right], 0.0) ** 2
            weight = precedent.trust * math.exp(-distance / _REACH_OF_SUPPORT - discount)
            groups[precedent.right].append((weight, precedent))
            if doubt[precedent.right] < _DOUBT_PAST_LIFTING:
                doubt[precedent.right] -= _DOUBT_LIFTED_BY_A_CONFIRMATION * closeness
        if precedent.wrong is not None and precedent.wrong != precedent.right:
            doubt[precedent.wrong] += closeness
    ranked = [
        (sum(weight for weight, _ in group), [precedent for _, precedent in sorted(group, key=lambda pair: -pair[0])])
        for group in groups.values()
    ]
    return sorted(ranked, key=lambda pair: -pair[0])
