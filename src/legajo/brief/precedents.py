"""What the past supports: the answers of the tasks most like a new one, and what its own user said before."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from legajo.brief.evidence import PastTask
from legajo.brief.page import BriefItem, Candidate
from legajo.brief.tuning import BriefTuning
from legajo.core.text import one_line, shorten
from legajo.learning.contests import phrase
from legajo.memory import events
from legajo.memory.events import Event
from legajo.search.retriever import Match

# Each is a difference in similarity over which a precedent's say falls to 1/e.
_REACH_OF_SUPPORT = 0.08
_REACH_OF_DOUBT = 0.4
_DOUBT_LIFTED_BY_A_CONFIRMATION = 0.5
_WEIGHT_OF_DOUBT = 0.7
_DOUBT_PAST_LIFTING = 2.0
LEAST_SHARE = 0.1
"""A rival answer is shown from this share of the best one's support."""
_SHORT_ANSWER_WORDS, _BARE_CORRECTION_WORDS = 6, 2


@dataclass(frozen=True)
class Precedent:
    ref: str
    similarity: float
    trust: float
    right: str | None
    """The answer that was approved, or given as the correction."""
    wrong: str | None
    """The answer that was tried and failed."""


def of_tasks(
    past: Collection[PastTask], similarity: Callable[[PastTask], float], trust: Mapping[str, float]
) -> list[Precedent]:
    """Return what each task says is right, and what is wrong."""
    labels = _short_answers(past)
    found = []
    for task in past:
        approved, rejected = _outputs(task)
        wrong = rejected and phrase(rejected)
        right = phrase(answer) if (answer := approved or task.resolution) else None
        if right and not approved and right not in labels:
            # "It should have gone to billing" says the same as an approved "billing".
            named = [label for label in labels if label in right and label != wrong]
            right = named[0] if len(named) == 1 else right
        found.append(Precedent(task.ref, similarity(task), trust[task.ref], right, wrong))
    return found


def _outputs(task: PastTask) -> tuple[str | None, str | None]:
    """Return the output that was right, and the one that was wrong."""
    if task.success:
        return task.last_output, task.first_output if task.first_output != task.last_output else None
    return None, task.last_output


def _short_answers(past: Collection[PastTask]) -> set[str]:
    """Return those that are a label or little more, and so can be recognised inside a sentence."""
    found = set()
    for task in past:
        outputs = [(output, _SHORT_ANSWER_WORDS) for output in _outputs(task)]
        for answer, most in (*outputs, (task.resolution, _BARE_CORRECTION_WORDS)):
            if answer and 0 < len((words := phrase(answer)).split()) <= most:
                found.add(words)
    return found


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


# How many come whatever the task says, newest first. The rest come if they are like it.
_UNASKED = {events.USER_INSTRUCTION: 20, events.USER_CORRECTION: 5, events.USER_FACT: 10, events.USER_MESSAGE: 0}
MOST_TURNS = 3
MAX_TURN_CHARS = 600


def of_the_user(
    said: Sequence[tuple[Event, list[Match]]], passage: Callable[[Sequence[Match]], str], tuning: BriefTuning
) -> Iterator[Candidate]:
    """Yield what the user asked for, the facts about them, and their turns that are most like the task.

    `said` is newest first, and `passage` gives the best of some matches. An assistant's turns are never shown,
    since nobody has approved them.
    """
    told = {ref for event, _ in said for ref in event.links}
    turns = []
    seen = dict.fromkeys(_UNASKED, 0)
    for age, (event, matches) in enumerate(said):
        kind, fit = event.event_type, min(tuning.fit(matches), 1)
        seen[kind] += 1
        bears, unasked = fit >= tuning.least_fit, seen[kind] <= _UNASKED[kind]
        if not (bears or unasked) or event.ref in told:
            continue
        standing = kind == events.USER_INSTRUCTION
        least = tuning.value_of_a_subjects_own if standing else tuning.value_of_a_standing_memory
        is_long = kind == events.USER_MESSAGE and len(event.description) > MAX_TURN_CHARS
        text = shorten(passage(matches) if is_long else event.description, MAX_TURN_CHARS)
        item = BriefItem(
            ref=event.ref,
            kind="request" if standing or kind == events.USER_CORRECTION else "event",
            text=text,
            source=f"{shorten(one_line(event.about or ''), 60)}, {event.at.date()}",
            advice=text,
            age=age,
            value=round(max(fit, least), 5),
            why="like the task" if bears and not standing else "subject",
        )
        if kind == events.USER_MESSAGE:
            turns.append(Candidate(item))
        else:
            yield Candidate(item, whole=True, filler=not (bears or standing))
    yield from sorted(turns, key=lambda each: -each.item.value)[:MOST_TURNS]
