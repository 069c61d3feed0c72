"""Keeping memories true over time: folding repeats, reviewing decisions, and flagging what needs a person."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from legajo import lang
from legajo.core.access import Caller, Scope, lineage
from legajo.core.records import Record, Ref, ref_of
from legajo.core.text import digest, fold, one_line, plain_case, shorten
from legajo.errors import notify
from legajo.learning import rules
from legajo.learning.rules import Conflict
from legajo.memory import decisions, events, lessons, playbooks
from legajo.memory.common import holds, row_by_id
from legajo.memory.decisions import Decision
from legajo.memory.events import OF_A_TRANSCRIPT, Event
from legajo.memory.history import Located
from legajo.memory.lessons import ACTIVE_FROM, Lesson
from legajo.memory.playbooks import Playbook
from legajo.storage import tables
from legajo.storage.tables import history, instructions
from legajo.storage.transaction import AnyRow, Transaction, within

# Folding repeats of one event or lesson. The one that is kept supersedes the others, and nothing is deleted.

_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|\w+|\S")
_IDLE_SIGNS = frozenset(".,;:!¡¿\"'`«»“”‘’…")
_Update = tuple[int, Mapping[str, object], Mapping[str, object]]


def meaning_key(text: str) -> str:
    """Equal for texts that differ only in spacing, punctuation, capitals that say nothing, or a "the" outside a name.

    It is strict on purpose. An embedding cannot tell "pay" from "never pay", nor Ana from Eva, nor 15 from 50.
    """
    kept: list[str] = []
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text))
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        # "No, pagar" is not "No pagar", nor is ".5" the same as "5".
        negated = kept and following and fold(kept[-1]) in lang.words("negation")
        telling = negated or (token == "." and following[:1].isdigit())
        idle_word = token.lower() in lang.words("idle article") and following.islower()
        if not idle_word and (token not in _IDLE_SIGNS or telling):
            kept.append(token)
    return digest(plain_case(" ".join(kept)) or text)


def fold_events(tx: Transaction, owned: Scope) -> dict[str, int]:
    """The newest of each set of repeats takes their count. Returns its ref, with how many it took in."""
    table = tables.events
    rows = select(table).where(within(owned, table.c.department), holds(table, tx.now), table.c.superseded_by.is_(None))
    groups: dict[Hashable, list[tuple[int, int, int]]] = defaultdict(list)
    for row in tx.connection.execute(rows.order_by(table.c.at, table.c.id).execution_options(stream_results=True)):
        groups[event_key(row)].append((row.id, row.repeats, row.significance))
    folded: dict[str, int] = {}
    older: list[_Update] = []
    kept: list[_Update] = []
    for *earlier, (newest, repeats, significance) in (group for group in groups.values() if len(group) > 1):
        folded[f"event:{newest}"] = len(earlier)
        older += [(event[0], {"superseded_by": None}, {"superseded_by": f"event:{newest}"}) for event in earlier]
        after = {
            "repeats": repeats + sum(event[1] for event in earlier),
            "significance": max(significance, *(event[2] for event in earlier)),
        }
        kept.append((newest, {"repeats": repeats, "significance": significance}, after))
    _update_events(tx, "folded", older)
    _update_events(tx, "repeated", kept)
    return folded


def fold_lessons(tx: Transaction, owned: Scope) -> dict[str, int]:
    """The surest of each set of repeats takes their evidence. Returns its ref, with how many it took in."""
    table = tables.lessons
    rows = select(table).where(within(owned, table.c.department), holds(table, tx.now), table.c.superseded_by.is_(None))
    groups: dict[Hashable, list[AnyRow]] = defaultdict(list)
    for row in tx.connection.execute(rows.order_by(table.c.confidence.desc(), table.c.id)).all():
        dates = row.valid_from, row.valid_until
        groups[row.department, row.proposed, row.check, dates, row.about, meaning_key(row.lesson)].append(row)
    repeated = [group for group in groups.values() if len(group) > 1]
    for first, *others in repeated:
        for other in others:
            _absorb(tx, first.id, other)
    return {f"lesson:{first.id}": len(others) for first, *others in repeated}


def kept_lesson(connection: Connection, lesson_id: int) -> AnyRow | None:
    """The lesson's row or, if it was folded, that of the one that was kept. None if it has been forgotten."""
    by_id = select(tables.lessons).where(tables.lessons.c.id == bindparam("id"))
    row = connection.execute(by_id, {"id": lesson_id}).first()
    passed = set()
    while row is not None and row.id not in passed and (row.superseded_by or "").startswith("lesson:"):
        passed.add(row.id)
        heir = connection.execute(by_id, {"id": int(row.superseded_by.removeprefix("lesson:"))}).first()
        if heir is not None and meaning_key(heir.lesson) == meaning_key(row.lesson):
            row = heir
    return row


def event_key(row: AnyRow) -> Hashable:
    """The same words on another day, from another person or under another key tell of something else."""
    occasion = row.at.date(), row.author, row.key, row.valid_from
    details = digest(json.dumps([row.data, sorted(row.links)], sort_keys=True))
    texts = meaning_key(row.description), row.resolution and meaning_key(row.resolution)
    if row.event_type in OF_A_TRANSCRIPT:  # the same words on another day are another turn
        return int(row.id)
    return row.department, fold(row.event_type), row.failure, row.valid_until, row.about, occasion, details, texts


def _absorb(tx: Transaction, kept_id: int, repeat: AnyRow) -> None:
    """Its validations and counter-evidence are weighed. What it was merely stated with is kept, and moves nothing."""
    kept, other = (lessons.get(tx.connection, Scope(), lesson_id) for lesson_id in (kept_id, repeat.id))
    first = row_by_id(tx.connection, Scope(), "lesson", tables.lessons, kept_id)
    stated = max(len(other.evidence) - other.validations, 0)
    lessons.add(
        tx,
        kept.lesson,
        other.evidence[:stated],
        kept.department,
        proposed=kept.proposed,
        about=kept.about,
        reviewed=repeat.reviewed,
    )
    # Made of corrections alone, it must still go when the last of them is withdrawn.
    made = (
        tables.lessons.update()
        .filter_by(id=kept_id)
        .values(from_correction=first.from_correction and repeat.from_correction)
    )
    tx.connection.execute(made)
    tx.connection.execute(instructions.update().filter_by(lesson_id=repeat.id).values(lesson_id=kept_id))
    lessons.weigh(tx, kept_id, other.evidence[stated:], other.counter_evidence)
    evidence = tables.lesson_evidence
    reviews = select(evidence).where(evidence.c.lesson_id == repeat.id, evidence.c.decision_id.is_not(None))
    for review in tx.connection.execute(reviews).all():
        copy = evidence.update().filter_by(lesson_id=kept_id, key=review.key)
        tx.connection.execute(copy.values(decision_id=review.decision_id))
    lessons.pass_on_house_rule(tx, repeat.id, kept_id)
    tx.update("lesson", tables.lessons, repeat, "folded", superseded_by=kept.ref, superseded_at=None)


def _update_events(tx: Transaction, action: str, updates: Sequence[_Update]) -> None:
    """`Transaction.update` for many events at once, each given as its id, its values before and those after."""
    if not updates:
        return
    by_id = tables.events.update().where(tables.events.c.id == bindparam("event_id"))
    tx.connection.execute(by_id, [{"event_id": event_id, **after} for event_id, _, after in updates])
    entry = history.insert().values(kind="event", action=action, author=tx.author, at=tx.now)
    tx.connection.execute(entry, [dict(zip(("item_id", "before", "after"), row, strict=True)) for row in updates])
    tx.touch("event", [event_id for event_id, _, _ in updates])


# What the review of a decision teaches the lessons and playbooks that it rested on.

MAX_QUOTED_CHARS = 300


def review(tx: Transaction, caller: Caller, decision: Decision, actual_outcome: str, as_expected: bool) -> None:
    """Record the outcome and pass it on. A second review replaces the first, so that a decision counts once."""
    if not decisions.review(tx, decision.id, actual_outcome, as_expected):
        return
    reviewed = decisions.get(tx.connection, Scope(), decision.id)
    _take_back(tx, caller, decision, decision.lessons, decision.playbooks)
    _pass_on(tx, caller, reviewed, decision.lessons, decision.playbooks)
    if decision.proposal or not (decision.lessons or decision.playbooks):
        _propose(tx, reviewed)


def link(tx: Transaction, caller: Caller, decision: Decision, lesson_ids: list[int], refs: list[str]) -> None:
    """Make these the lessons and playbooks that the decision rests on, and move its review to them."""
    row = row_by_id(tx.connection, Scope(), "decision", tables.decisions, decision.id)
    tx.update("decision", tables.decisions, row, "linked", lessons=lesson_ids, playbooks=refs)
    if decision.as_expected is not None:
        old_lessons, old_refs = set(decision.lessons), set(decision.playbooks)
        _take_back(tx, caller, decision, old_lessons.difference(lesson_ids), old_refs.difference(refs))
        _pass_on(tx, caller, decision, set(lesson_ids) - old_lessons, set(refs) - old_refs)


def _pass_on(
    tx: Transaction, caller: Caller, decision: Decision, lesson_ids: Collection[int], refs: Collection[str]
) -> None:
    for row in _lessons(tx, lesson_ids):
        if _may_change(caller, ref_of("lesson", row.id), row.department):
            evidence = [_account(decision, row.department)]
            sides = (evidence, []) if decision.as_expected else ([], evidence)
            lessons.weigh(tx, row.id, *sides, decision_id=decision.id)
    for playbook in [] if decision.as_expected else _playbooks(tx, refs):
        if _may_change(caller, playbook.ref, playbook.department):
            flag = _account(decision, playbook.department)
            playbooks.mark(tx, playbook, "flagged", flag=flag, flag_cause=decision.ref)


def _take_back(
    tx: Transaction, caller: Caller, decision: Decision, lesson_ids: Collection[int], refs: Collection[str]
) -> None:
    for row in _lessons(tx, lesson_ids):
        if caller.owns(row.department):
            lessons.withdraw_review(tx, row.id, decision.id)
    for playbook in _playbooks(tx, refs):
        if playbook.flag_cause == decision.ref:
            playbooks.mark(tx, playbook, "unflagged", **playbooks.UNFLAGGED)


def _lessons(tx: Transaction, lesson_ids: Collection[int]) -> list[AnyRow]:
    kept = (kept_lesson(tx.connection, lesson_id) for lesson_id in sorted(lesson_ids))
    return list({row.id: row for row in kept if row is not None}.values())


def _playbooks(tx: Transaction, refs: Collection[str]) -> list[Playbook]:
    return playbooks.ranked(tx.connection, Scope(), tables.playbooks.c.key.in_([Ref.parse(ref).name for ref in refs]))


def _account(decision: Decision, reader: str) -> str:
    """The review in a line. A department that may not see the decision is not told what it was."""
    verdict = f"{decision.ref} {'turned out' if decision.as_expected else 'did not turn out'} as expected"
    if decision.department not in lineage(reader):
        return verdict + "."
    return f"{verdict}: {_quoted(decision.actual_outcome or '')}"


def _propose(tx: Transaction, reviewed: Decision) -> None:
    """Propose the review as a lesson. What an earlier review proposed stops holding, even if it was accepted."""
    table, journal, department = tables.lessons, tables.decisions, reviewed.department
    lesson_id = lessons.add(tx, _lesson(reviewed), [_account(reviewed, department)], department, proposed=True)
    if lesson_id == reviewed.proposal:
        return
    decision = row_by_id(tx.connection, Scope(), "decision", journal, reviewed.id)
    tx.update("decision", journal, decision, "proposed", proposal=lesson_id)
    if reviewed.proposal is None:
        return
    # A review that goes back to an earlier one finds that one's proposal superseded.
    tx.update(
        "lesson",
        table,
        row_by_id(tx.connection, Scope(), "lesson", table, lesson_id),
        "reinstated",
        superseded_by=None,
        superseded_at=None,
    )
    outdated = kept_lesson(tx.connection, reviewed.proposal)
    shared = tx.connection.scalar(select(journal.c.id).filter_by(proposal=reviewed.proposal).limit(1))
    if outdated is None or outdated.id == lesson_id or outdated.superseded_by or shared:
        return
    if outdated.department == department:
        tx.update("lesson", table, outdated, "superseded", superseded_by=ref_of("lesson", lesson_id))
    else:  # It was lifted to a department that may not see its successor.
        lessons.retire(tx, outdated.id, "review withdrawn")


def _lesson(decision: Decision) -> str:
    verdict = "worked as expected" if decision.as_expected else "did not work as expected"
    context = f" ({_quoted(decision.context)})" if decision.context.strip() else ""
    return f"“{_quoted(decision.decision)}”{context} {verdict}: {_quoted(decision.actual_outcome or '')}"


def _quoted(text: str) -> str:
    return shorten(one_line(text), MAX_QUOTED_CHARS)


def _may_change(caller: Caller, ref: str, department: str) -> bool:
    allowed = caller.owns(department)
    if not allowed:
        notify(f"The review left {ref} as it was: {caller.name} may not write to its department.")
    return allowed


# Flags on the lessons and playbooks that time has passed by.

STALE_AFTER = timedelta(days=90)
INACTIVE, UNCONFIRMED = "inactive", "unconfirmed"
_SENTENCES = {
    INACTIVE: f"Inactive: its confidence fell under {ACTIVE_FROM}.",
    UNCONFIRMED: "It has had no evidence for a long time. Check that it still holds.",
    playbooks.UNUSED: "Nobody has used it for a long time. Check that it still holds.",
}


def deactivate_lessons(tx: Transaction, owned: Scope) -> list[AnyRow]:
    """A lesson leaves briefs the moment that it falls under the line. This says so, once."""
    table = tables.lessons
    weak = table.c.confidence < ACTIVE_FROM, table.c.flag_cause.is_distinct_from(INACTIVE)
    return _flag_lessons(tx, owned, "deactivated", INACTIVE, *weak)


def flag_stale_lessons(tx: Transaction, owned: Scope) -> list[AnyRow]:
    table = tables.lessons
    stale = table.c.confidence >= ACTIVE_FROM, table.c.flag.is_(None), table.c.updated_at < tx.now - STALE_AFTER
    return _flag_lessons(tx, owned, "flagged", UNCONFIRMED, *stale)


def flag_stale_playbooks(tx: Transaction, owned: Scope) -> list[AnyRow]:
    """Using a playbook, changing it and clearing its flag all leave history, and all keep it fresh."""
    table = tables.playbooks
    touched = select(func.max(history.c.at)).where(history.c.kind == "playbook", history.c.item_id == table.c.id)
    stale = func.coalesce(touched.scalar_subquery(), table.c.created_at) < tx.now - STALE_AFTER
    query = select(table).where(within(owned, table.c.department), holds(table, tx.now), table.c.flag.is_(None), stale)
    rows = list(tx.connection.execute(query.order_by(table.c.key)))
    for row in rows:
        tx.update("playbook", table, row, "flagged", flag=_SENTENCES[playbooks.UNUSED], flag_cause=playbooks.UNUSED)
    return rows


def clear(tx: Transaction, memory: Located) -> None:
    """Someone has looked at it, so it is fresh again."""
    if memory.kind == "playbook":
        action = "unflagged" if memory.row.flag else "checked"
        tx.update(memory.kind, memory.table, memory.row, action, checked=True, **playbooks.UNFLAGGED)
    elif memory.row.flag is not None:
        tx.update(memory.kind, memory.table, memory.row, "unflagged", updated_at=tx.now, **playbooks.UNFLAGGED)


def _flag_lessons(
    tx: Transaction, owned: Scope, action: str, cause: str, *conditions: ColumnElement[bool]
) -> list[AnyRow]:
    table = tables.lessons
    query = select(table).where(within(owned, table.c.department), holds(table, tx.now), ~table.c.proposed, *conditions)
    rows = list(tx.connection.execute(query.order_by(table.c.id)))
    for row in rows:
        tx.update("lesson", table, row, action, flag=_SENTENCES[cause], flag_cause=cause)
    return rows


# What is waiting for a person.


class Attention(Record):
    reviews: list[Decision]
    """Longest due first."""
    playbooks: list[Playbook]
    """Failing or flagged, worst first."""
    contests: list[Playbook]
    proposed_lessons: list[Lesson]
    flagged_lessons: list[Lesson]
    failures: list[Event]
    """With no resolution, newest first."""
    conflicts: list[Conflict] = []
    """Pairs of rules that may disagree, and steps of playbooks that a correction contradicts."""
    unreviewed_lessons: list[Lesson] = []
    """Written by an agent, and not yet accepted."""


def gather(connection: Connection, scope: Scope, now: datetime, limit: int) -> Attention:
    worst = partial(playbooks.ranked, connection, scope, holds(tables.playbooks, now), limit=limit, worst_first=True)
    lesson, event = tables.lessons.c, tables.events.c
    active = holds(tables.lessons, now), lesson.confidence >= ACTIVE_FROM
    unresolved = holds(tables.events, now), event.failure, event.resolved_at.is_(None)
    return Attention(
        reviews=decisions.pending(connection, scope, now, limit),
        playbooks=worst(playbooks.NEEDS_REVIEW),
        contests=worst(playbooks.IN_CONTEST),
        proposed_lessons=lessons.surest(connection, scope, *active, lesson.proposed, limit=limit),
        flagged_lessons=lessons.surest(connection, scope, *active, lesson.flag.is_not(None), limit=limit),
        failures=events.newest(connection, scope, *unresolved, limit=limit),
        conflicts=rules.listed(connection, scope, now, rules.AWAITS_A_PERSON, limit=limit),
        unreviewed_lessons=lessons.surest(connection, scope, *active, ~lesson.reviewed, ~lesson.proposed, limit=limit),
    )
