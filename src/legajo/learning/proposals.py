"""Lessons proposed from recurring failures, and a person's answer."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, Text, case, cast, func, select

from legajo.config import ChatSettings
from legajo.core.access import Scope
from legajo.core.records import mentioned_ids
from legajo.core.text import one_line, shorten, spelling_key
from legajo.errors import InvalidInput, ModelError
from legajo.learning.prompts import MAX_FAILURES_SHOWN, as_data
from legajo.memory import lessons
from legajo.memory.common import holds, row_by_id
from legajo.memory.events import INTERRUPTIONS
from legajo.memory.intake import mask_text
from legajo.search.analysis import Analyser
from legajo.storage import tables
from legajo.storage.tables import instructions, tasks
from legajo.storage.transaction import AnyRow, Transaction, within

# Grouping texts by the terms that they share, in time that grows with their number.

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


# Lessons proposed from recurring failures, and a person's answer to a proposal.

RECURRING_FROM = 3
WINDOW = timedelta(days=90)
MAX_WAITING = 50
"""Proposals that one department may have unanswered. More would not be read."""
MAX_EVIDENCE = 10
MAX_CHARS = 400
PROPOSED_CONFIDENCE = 0.5
INSTRUCTIONS = """\
These failures keep recurring. Write the one lesson that would prevent them: one or two sentences that say what to \
do, in the language of the failures. Follow their resolutions where they have one. Reply with the lesson alone."""


@dataclass(frozen=True)
class Proposal:
    department: str
    lesson: str
    failures: list[AnyRow]
    """Oldest first."""

    @property
    def evidence(self) -> list[str]:
        return [f"event:{failure.id} {_line(failure.description)}" for failure in self.failures[-MAX_EVIDENCE:]]


def find(connection: Connection, owned: Scope, analyser: Analyser, now: datetime) -> list[Proposal]:
    """One for each cluster of recent failures that no lesson cites yet, a department's largest first."""
    proposals = []
    for department, failures in _recent_failures(connection, owned, now).items():
        cited, keys, waiting = _lessons_so_far(connection, department, now)
        for group in sorted(_recurring(failures, analyser), key=len, reverse=True):
            if waiting >= MAX_WAITING:
                break
            proposal = Proposal(department, _plain_lesson(group), group)
            if cited.isdisjoint(failure.id for failure in group) and (key := spelling_key(proposal.lesson)) not in keys:
                proposals.append(proposal)
                keys.add(key)
                waiting += 1
    return proposals


def reworded(llm: ChatSettings, proposal: Proposal) -> Proposal:
    """With the lesson as the model puts it. Raises `ModelError`."""
    from legajo.models.chat import complete

    shown = sorted(proposal.failures, key=lambda failure: (not failure.resolution, -failure.id))[:MAX_FAILURES_SHOWN]
    failures = [{"resolution": _line(row.resolution or ""), "failure": _line(row.description)} for row in shown]
    lesson = _line(mask_text(complete(llm, INSTRUCTIONS, as_data(failures=failures))))
    if not lesson:
        raise ModelError("The model's answer was empty.")
    return replace(proposal, lesson=lesson)


def store(tx: Transaction, proposals: Sequence[Proposal]) -> Iterator[tuple[str, Proposal]]:
    """Each with its lesson's ref, but for those that another process has stored since they were found."""
    departments = {proposal.department for proposal in proposals}
    cited = {department: _lessons_so_far(tx.connection, department, tx.now)[0] for department in departments}
    for proposal in proposals:
        if cited[proposal.department].isdisjoint(failure.id for failure in proposal.failures):
            fields = proposal.lesson, proposal.evidence, proposal.department, PROPOSED_CONFIDENCE
            yield f"lesson:{lessons.add(tx, *fields, proposed=True)}", proposal


def accept(tx: Transaction, lesson_id: int) -> None:
    row = row_by_id(tx.connection, Scope(), "lesson", tables.lessons, lesson_id)
    if row.proposed or not row.reviewed:
        confidence = row.confidence if row.confidence >= lessons.ACTIVE_FROM else PROPOSED_CONFIDENCE
        standing = {"proposed": False, "reviewed": True, "confidence": confidence}
        tx.update("lesson", tables.lessons, row, "accepted", updated_at=tx.now, **standing)


def reject(tx: Transaction, lesson_id: int) -> None:
    """It is kept, with no confidence, so that the same failures do not bring it back."""
    row = row_by_id(tx.connection, Scope(), "lesson", tables.lessons, lesson_id)
    if row.reviewed and not row.proposed:
        raise InvalidInput(f"lesson:{lesson_id} is not a proposal. Give it counter-evidence, or supersede it.")
    tx.update("lesson", tables.lessons, row, "rejected", confidence=0.0)


def _recent_failures(connection: Connection, owned: Scope, now: datetime) -> dict[str, list[AnyRow]]:
    """Repeats that were folded are among them, so that folding changes no cluster."""
    events, heirs = tables.events, tables.events.alias()
    recent = within(owned, events.c.department), events.c.failure, events.c.at >= now - WINDOW
    # A correction is learned from by its instructions, and an outage teaches nothing.
    instructed = select(tasks.c.outcome_event).where(
        tasks.c.id.in_(select(instructions.c.task_id)) | tasks.c.interrupted
    )
    of_a_task = cast(events.c.links, Text).contains('"task:')
    teaches = events.c.id.not_in(instructed), ~(of_a_task & events.c.event_type.in_(INTERRUPTIONS))
    folded_into = select("event:" + heirs.c.id.cast(events.c.superseded_by.type)).where(heirs.c.repeats > 1)
    advice = case((events.c.settled_by.is_distinct_from("attempt"), events.c.resolution))
    texts = {"description": events.c.description, "resolution": advice}
    openings = (func.substr(text, 1, 2 * MAX_CHARS).label(name) for name, text in texts.items())
    query = select(events.c.id, events.c.department, events.c.links, *openings).where(
        *recent, *teaches, holds(events, now) | events.c.superseded_by.in_(folded_into)
    )
    failures = defaultdict(list)
    for row in connection.execute(query.order_by(events.c.id)):
        failures[row.department].append(row)
    return failures


def _recurring(failures: Sequence[AnyRow], analyser: Analyser) -> Iterator[list[AnyRow]]:
    """Amounts, dates and case numbers change from one occurrence to the next, so only words are compared."""
    alike: dict[frozenset[str], list[AnyRow]] = defaultdict(list)
    for failure in failures:
        terms = analyser.terms(f"{failure.description} {failure.resolution or ''}")
        alike[frozenset(filter(str.isalpha, terms)) or frozenset([failure.description])].append(failure)
    texts = list(alike)
    for positions in cluster(texts):
        group = sorted((failure for position in positions for failure in alike[texts[position]]), key=lambda f: f.id)
        if len(set(map(_occasion, group))) >= RECURRING_FROM:
            yield group


def _occasion(failure: AnyRow) -> str:
    """The failures of one task are one occasion, however many attempts it took."""
    return next((ref for ref in failure.links if ref.startswith("task:")), f"event:{failure.id}")


def _plain_lesson(failures: Sequence[AnyRow]) -> str:
    """The commonest resolution, or the newest of those that tie, with the failure that it put right."""
    resolutions = Counter(spelling_key(failure.resolution) for failure in failures if failure.resolution)
    typical = max(reversed(failures), key=lambda failure: resolutions[spelling_key(failure.resolution or "")])
    if typical.resolution:
        return f"{_line(typical.resolution)} (Recurring failure: {_line(typical.description)})"
    return f"Recurring failure, with no resolution yet: {_line(typical.description)}"


def _lessons_so_far(connection: Connection, department: str, now: datetime) -> tuple[set[int], set[str], int]:
    """The events that a department's lessons cite, the lessons' keys, and how many proposals await an answer."""
    table = tables.lessons
    own = table.c.department == department
    texts = connection.scalars(select(tables.lesson_evidence.c.text).join(table).where(own))
    cited = {event_id for text in texts for event_id in mentioned_ids("event", text)}
    waiting = select(func.count()).where(own, table.c.proposed, table.c.confidence > 0, holds(table, now))
    return cited, set(connection.scalars(select(table.c.key).where(own))), connection.execute(waiting).scalar_one()


def _line(text: str) -> str:
    return shorten(one_line(text), MAX_CHARS)
