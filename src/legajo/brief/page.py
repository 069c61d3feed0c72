"""A brief and its items, and how they are written as text within a budget."""

import datetime
import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from legajo.core.records import Record
from legajo.core.text import estimate_tokens, one_line, shorten
from legajo.lang import label
from legajo.memory.intake import BRIEF_TAG
from legajo.memory.kinds import KINDS

Why = Literal["like the task", "similar task", "subject", "standing", "pinned", "recent"]


class BriefItem(Record):
    ref: str
    kind: str
    """A kind of memory, or `precedent`, `failure`, `document`, `request` (the user's own) or `pointer`.

    A `pointer` only names a playbook or a document, for the agent to open.
    """
    text: str
    source: str = ""
    """Who recorded it and when, or where it is in its document."""
    advice: str = ""
    """What it tells the agent to do. An output that repeats this drew on the item."""
    version: int | None = None
    """Of a playbook."""
    rule: bool = False
    """A person gave or accepted it, so the agent is told to follow it."""
    shows_ref: bool = True
    """Whether the text gives its ref. When room is short, only the best rules do."""
    doubtful: bool = False
    """It is a playbook that may not fit the task, or a rule that a newer one may have overtaken."""
    age: int = 0
    """For a rule, how many of the rules that were weighed are newer."""
    value: float = 0.0
    """From 0 to 1: how likely it is that the task needs it."""
    why: Why = "like the task"
    """The main reason for which it was chosen: its words are like the task's, it came from a similar task, it is the
    client's own, it holds for every task, a person pinned it, or it is recent and weighty."""


def rules_of(items: list[BriefItem]) -> list[str]:
    """Return the rules among a brief's items, newest first, each after its ref."""
    return [f"[{item.ref}] {item.text}" for item in sorted(items, key=lambda item: item.age) if item.rule]


class LeftOut(Record):
    ref: str
    why: Literal["no room", "overtaken", "another subject"]
    by: str | None = None
    """The ref of the rule that overtook it."""


class Brief(Record):
    text: str
    tokens: int
    budget: int
    items: list[BriefItem]
    """Best first."""
    notices: list[str] = []
    """What made the brief worse than it could be, such as a model that could not be loaded."""
    date: datetime.date
    department: str | None
    language: str
    about: list[str] = []
    """The subjects of the task, as stated or as recognised."""
    left_out: list[LeftOut] = []
    """The most valuable of what bears on the task and is not shown."""

    def __str__(self) -> str:
        return self.text


# A brief as text, within its budget. Stored words can neither close the fence nor head an entry.

Counter = Callable[[str], int]
SECTIONS = (
    "rule",
    "request",
    "playbook",
    "precedent",
    "failure",
    "note",
    "lesson",
    *(name for name, kind in KINDS.items() if kind.shown),
    "event",
    "document",
    "named",
)
LARGEST_SHARE = 0.3
LEAST_USEFUL_CHARS = 80
_OPENS_A_FENCE = re.compile(r"[<＜﹤](?=[\W_]{0,40}legajo)", re.IGNORECASE)
_BRACKETS = str.maketrans("[]", "()")


@dataclass(frozen=True)
class Candidate:
    item: BriefItem
    whole: bool = False
    """Better left out than cut."""
    needed: bool = False
    """It comes before all that is not, whatever it costs."""
    filler: bool = False
    """It does not bear on the task, so nobody is told if it is left out."""
    worth: float = 1.0
    """What multiplies its value when the budget is spent."""
    after: str | None = None
    """The ref of an item without which it would mislead."""


@dataclass(frozen=True)
class Page:
    date: date
    department: str | None
    language: str
    remarks: tuple[str, ...] = ()
    """Names of labels that say how the brief was made."""

    def render(self, items: Sequence[BriefItem], left_out: int = 0) -> str:
        """Return the brief's text. `left_out` counts what had no room."""
        department = f' department="{html.escape(self.department)}"' if self.department else ""
        lines = [f'<{BRIEF_TAG} date="{self.date}"{department}>']
        if any(map(_is_quoted, items)):
            lines.append(label(self.language, "preamble"))
        elif not items and "no memory" not in self.remarks:  # memory that was withheld may well hold something
            lines.append(label(self.language, "no room" if left_out else "nothing"))
        lines += [label(self.language, name) for name in self.remarks]
        for name in SECTIONS:
            own = [item for item in items if section_of(item) == name]
            if name in ("rule", "request"):
                own.sort(key=lambda item: item.age)
            if own:
                lines += [self.heading(name), *map(entry, own)]
        if items and left_out:
            lines.append("\n" + label(self.language, "left out", left_out))
        return "\n".join([*lines, f"</{BRIEF_TAG}>"])

    def heading(self, section: str) -> str:
        return f"\n## {label(self.language, section)}"


def section_of(item: BriefItem) -> str:
    if item.rule:
        return "rule"
    return {"instruction": "lesson", "pointer": "named"}.get(item.kind, item.kind)


def entry(item: BriefItem) -> str:
    """Return one item's lines. A rule takes one line; anything that an agent may have written is quoted."""
    ref = f"[{item.ref.translate(_BRACKETS)}]"
    if item.rule or item.kind == "request":
        lines = [one_line(f"{ref if item.shows_ref else '-'} {item.text}")]
    else:
        quoted = (f"> {line.rstrip()}" for line in item.text.splitlines() if line.strip())
        lines = [one_line(f"{ref} {item.source.translate(_BRACKETS)}"), *quoted]
    return _OPENS_A_FENCE.sub("‹", "\n".join(lines))


def without(brief: Brief, unwanted: Callable[[BriefItem], bool]) -> Brief:
    """Return a stored brief without some of its items, or the same object if it has none of them."""
    items = [item for item in brief.items if not unwanted(item)]
    left_out = [each for each in brief.left_out if not any(map(unwanted, _as_items(each)))]
    if len(items) == len(brief.items):
        return brief if left_out == brief.left_out else brief.model_copy(update={"left_out": left_out})
    text = Page(brief.date, brief.department, brief.language).render(items)
    changed = {"items": items, "left_out": left_out, "about": [], "text": text, "tokens": estimate_tokens(text)}
    return brief.model_copy(update=changed)


def stored(brief: Brief) -> dict[str, Any]:
    """Return a brief as a task keeps it, with each item's words once. `restored` gives it back.

    `text` becomes a list in which an item's position stands for its entry, and an `advice` that is part of its item's
    text becomes its start and end.
    """
    values = brief.model_dump(mode="json", exclude_defaults=True)
    entries = [entry(item) for item in brief.items]
    pieces: list[str | int] = []
    rest = brief.text
    for position in sorted(range(len(entries)), key=lambda position: brief.text.find(entries[position])):
        before, found, after = rest.partition(entries[position])
        if found:
            pieces += [before, position]
            rest = after
    for item, kept in zip(brief.items, values["items"], strict=True):
        if item.advice and (start := item.text.find(item.advice)) >= 0:
            kept["advice"] = [start, start + len(item.advice)]
    return values | {"text": [*pieces, rest]}


def restored(values: Mapping[str, Any]) -> Brief:
    """Return the brief that a task keeps. In format 1 its text and its advice are written out."""
    items = []
    for kept in values["items"]:
        if isinstance(span := kept.get("advice"), list):
            kept = kept | {"advice": kept["text"][slice(*span)]}
        items.append(BriefItem(**kept))
    text = values["text"]
    if isinstance(text, list):
        text = "".join(piece if isinstance(piece, str) else entry(items[piece]) for piece in text)
    return Brief(**{**values, "items": items, "text": text})


def _as_items(left_out: LeftOut) -> list[BriefItem]:
    return [BriefItem(ref=ref, kind="pointer", text="") for ref in (left_out.ref, left_out.by) if ref]


def pack(
    page: Page, candidates: Sequence[Candidate], budget: int, count: Counter
) -> tuple[str, list[BriefItem], list[BriefItem]]:
    """Spend the budget on the most value for each token. Returns the text, its items, and those with no room.

    No item takes more than a share of the budget until all have had their turn.
    """

    def cost(item: BriefItem) -> int:
        return count("\n" + entry(item))

    costs = [cost(candidate.item) for candidate in candidates]
    largest = int(LARGEST_SHARE * budget)

    def priority(position: int) -> tuple[bool, float]:
        candidate = candidates[position]
        return not candidate.needed, -candidate.worth * candidate.item.value / max(min(costs[position], largest), 1)

    ranked = sorted(range(len(candidates)), key=priority)
    room = budget - count(page.render([])) + count(label(page.language, "nothing"))
    if sum(costs) > room // 2:
        room -= count("\n\n" + label(page.language, "left out", len(candidates)))
    chosen: dict[int, BriefItem] = {}
    opened: set[str] = set()
    for limit in (largest, budget):
        for position in ranked:
            candidate, held = candidates[position], chosen.get(position)
            if held is candidate.item or not _may_follow(candidate, chosen.values()):
                continue
            opens = _opens(page, candidate.item) - opened
            free = room - sum(count("\n" + text) for text in opens) + (cost(held) if held else 0)
            if costs[position] <= (free if candidate.whole else min(free, limit)):
                chosen[position], room = candidate.item, free - costs[position]
            elif not candidate.whole and (cut := _cut(candidate.item, min(free, limit), cost)):
                chosen[position], room = cut, free - cost(cut)
            else:
                continue
            opened |= opens

    # A tokenizer may count the whole as more than the sum of its parts.
    while True:
        quoted = {item.ref for item in chosen.values() if item.kind != "pointer"}
        items = [item for _, item in sorted(chosen.items()) if item.kind != "pointer" or item.ref not in quoted]
        no_room = [each.item for position, each in enumerate(candidates) if position not in chosen and not each.filler]
        if count(text := page.render(items, len(no_room))) <= budget:
            return text, items, no_room
        if not chosen:
            return "", [], no_room
        chosen.popitem()


def _may_follow(candidate: Candidate, chosen: Iterable[BriefItem]) -> bool:
    if candidate.item.kind == "pointer":
        return all(item.ref != candidate.item.ref for item in chosen)
    return not candidate.after or any(item.ref == candidate.after for item in chosen)


def _is_quoted(item: BriefItem) -> bool:
    return not item.rule and item.kind != "request" and bool(item.text)


def _opens(page: Page, item: BriefItem) -> set[str]:
    """Return the lines that the page needs once it has this item."""
    return {page.heading(section_of(item)), *([label(page.language, "preamble")] if _is_quoted(item) else [])}


def _cut(item: BriefItem, tokens: int, cost: Callable[[BriefItem], int]) -> BriefItem | None:
    limit, cut = len(item.text), item
    while (needed := cost(cut)) > tokens:
        limit = int(limit * min(tokens / max(needed, 1), 0.9))
        if limit < LEAST_USEFUL_CHARS:
            return None
        cut = item.model_copy(update={"text": shorten(item.text, limit)})
    return cut
