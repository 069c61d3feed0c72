"""Fitting the best candidates into a budget of tokens."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from legajo.tasks.brief.page import Page, entry
from legajo.tasks.brief.records import BriefItem
from legajo.text import shorten, wording_key

Counter = Callable[[str], int]
FIRST_SHARE = 0.3
LEAST_USEFUL_CHARS = 80


@dataclass(frozen=True)
class Candidate:
    item: BriefItem
    place: float
    """Lower comes first. Each layer's best is near 0, so that none crowds out the others."""
    whole: bool = False
    """Better left out than cut."""


def pack(page: Page, candidates: Iterable[Candidate], budget: int, count: Counter) -> tuple[str, list[BriefItem]]:
    """The text, never over the budget, and the items in it. No item takes more than a share until all had a turn."""
    ranked = _distinct(sorted(candidates, key=lambda candidate: candidate.place))
    chosen: dict[int, BriefItem] = {}
    room = budget - count(page.render([], "preamble"))

    def cost(item: BriefItem) -> int:
        return count("\n" + entry(item))

    for share in (FIRST_SHARE, 1):
        for position, candidate in enumerate(ranked):
            item, held = candidate.item, chosen.get(position)
            if held is item:
                continue
            opens_section = all(other.kind != item.kind for other in chosen.values())
            heading = count("\n" + page.heading(item.kind)) if opens_section else 0
            free = room - heading + (cost(held) if held else 0)
            if candidate.whole:
                fitted = item if cost(item) <= free else None
            else:
                fitted = _cut(item, min(free, int(share * budget)), cost) or _cut(item, free, cost)
            if fitted:
                chosen[position], room = fitted, free - cost(fitted)

    items = [chosen[position] for position in sorted(chosen)]
    # A tokenizer may count the whole as more than the sum of its parts.
    while count(text := page.render(items, "no room" if ranked else "nothing")) > budget:
        if not items:
            return "", []
        items.pop()
    return text, items


def _cut(item: BriefItem, tokens: int, cost: Callable[[BriefItem], int]) -> BriefItem | None:
    limit, cut = len(item.text), item
    while (needed := cost(cut)) > tokens:
        limit = int(limit * min(tokens / max(needed, 1), 0.9))
        if limit < LEAST_USEFUL_CHARS:
            return None
        cut = item.model_copy(update={"text": shorten(item.text, limit)})
    return cut


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Each memory once, and each wording once. A document may give several passages."""
    seen: set[str] = set()
    kept = []
    for candidate in candidates:
        item = candidate.item
        keys = {wording_key(item.advice if item.kind == "lesson" else item.text)}
        if item.kind != "document":
            keys.add(item.ref)
        if seen.isdisjoint(keys):
            seen |= keys
            kept.append(candidate)
    return kept
