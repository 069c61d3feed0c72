"""Rules, which are lessons and instructions seen as one thing, and the conflicts between them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select

from legajo.core.access import Scope
from legajo.core.records import Record, Ref, kind_of, ref_of
from legajo.core.text import spelling_key, wording_key
from legajo.memory import history, playbooks
from legajo.memory.common import had_begun, holds
from legajo.memory.instructions import is_about_its_client
from legajo.memory.kinds import TABLES
from legajo.memory.lessons import ACTIVE_FROM
from legajo.memory.subjects import Subjects
from legajo.storage import tables
from legajo.storage.tables import conflicts, events, instructions, lessons, tasks
from legajo.storage.transaction import AnyRow, Transaction, batches, within

_TASK_CHARS = 2000
# An instruction stands or falls with the event of its task's outcome, which people can supersede or date.
_SAID = select(
    *(instructions.c[name] for name in ("id", "department", "text", "wording", "about", "reviewed", "lesson_id", "at")),
    instructions.c.task_id,
    instructions.c.author,
    tasks.c.about.label("task_about"),
    func.substr(tasks.c.description, 1, _TASK_CHARS).label("description"),
).select_from(instructions.join(tasks).outerjoin(events, events.c.id == tasks.c.outcome_event))


@dataclass(frozen=True)
class Rule:
    """A lesson or an instruction. A lesson stands for the instructions that became it."""

    ref: str
    department: str
    text: str
    author: str
    at: datetime
    """When it was last said."""
    subjects: frozenset[str]
    reviewed: bool
    confidence: float | None
    """None for an instruction, which has not become a lesson."""
    from_correction: bool = True
    instruction_ids: tuple[int, ...] = ()
    task_ids: tuple[int, ...] = ()
    """The tasks that prompted it."""
    task: str = ""
    """The description of the first of those."""
    task_subjects: frozenset[str] = frozenset()

    @property
    def is_lesson(self) -> bool:
        return self.confidence is not None

    @cached_property
    def refs(self) -> list[str]:
        """Its own ref, and those of its instructions."""
        return list(dict.fromkeys([self.ref, *(ref_of("instruction", each) for each in self.instruction_ids)]))

    @property
    def order(self) -> tuple[datetime, int, int, int]:
        """The greatest is read first: the newest correction, with its sentences in the order in which they were said.

        Of two rules from the same instant, a correction is newer than what it corrects.
        """
        last_said = max(self.instruction_ids, default=0)
        return self.at, max(self.task_ids, default=0), -last_said, Ref.parse(self.ref).id or 0


def in_force(
    connection: Connection,
    scope: Scope,
    now: datetime,
    subjects: Subjects,
    instruction_ids: Collection[int],
    lesson_ids: Collection[int],
    *,
    as_of: bool = False,
    most_said: int | None = None,
) -> list[Rule]:
    """Return the rules that these instructions and lessons make, without those that no longer hold.

    With `as_of`, those from after `now` are left out too. A lesson made of corrections is as old as they are.
    With `most_said`, a lesson comes with only so many of its newest instructions, besides those that were asked for.
    """
    said = _SAID.where(within(scope, instructions.c.department), holds(instructions, now), holds(events, now))
    begun = [had_begun(lessons, now) | lessons.c.from_correction] if as_of else []
    if as_of:
        said = said.where(had_begun(instructions, now))
    rules, lesson_ids = [], set(lesson_ids)
    members: dict[int, dict[int, AnyRow]] = defaultdict(dict)
    for batch in batches(sorted(instruction_ids)):
        for row in connection.execute(said.where(instructions.c.id.in_(batch))).all():
            if row.lesson_id:
                lesson_ids.add(row.lesson_id)
                members[row.lesson_id][row.id] = row
            else:
                rules.append(_rule(None, [row], subjects))
    active = within(scope, lessons.c.department), holds(lessons, now), ~lessons.c.proposed, *begun
    for batch in batches(sorted(lesson_ids)):
        theirs = said.where(instructions.c.lesson_id.in_(batch))
        for row in connection.execute(_newest(theirs, most_said) if most_said else theirs).all():
            members[row.lesson_id][row.id] = row
        found = select(lessons).where(lessons.c.id.in_(batch), lessons.c.confidence >= ACTIVE_FROM, *active)
        for lesson in connection.execute(found):
            if members[lesson.id] or not lesson.from_correction:
                rules.append(_rule(lesson, [row for _, row in sorted(members[lesson.id].items())], subjects))
    return rules


def _newest(said: Select[Any], most: int) -> Select[Any]:
    """Narrow a query of instructions to the newest of each lesson."""
    place = func.row_number().over(partition_by=instructions.c.lesson_id, order_by=instructions.c.at.desc())
    ranked = said.with_only_columns(instructions.c.id, place.label("place")).correlate(None).subquery()
    return _SAID.where(instructions.c.id.in_(select(ranked.c.id).where(ranked.c.place <= most)))


def by_any_ref(rules: Iterable[Rule]) -> dict[str, Rule]:
    """Return the rules by their own refs and by those of their instructions."""
    return {ref: rule for rule in rules for ref in rule.refs}


def _rule(lesson: AnyRow | None, said: list[AnyRow], subjects: Subjects) -> Rule:
    context = frozenset[str]().union(*(subjects.of_task(row.task_about, row.description) for row in said))
    head = said[0] if lesson is None else lesson
    text = (head.wording or head.text) if lesson is None else lesson.lesson
    return Rule(
        ref=ref_of("instruction" if lesson is None else "lesson", head.id),
        department=head.department,
        text=text,
        author=head.author,
        task=said[0].description if said else "",
        at=max(row.at for row in said) if said else head.created_at,
        subjects=subjects.of_memory(head.about, text, context)
        or (context if is_about_its_client(text) else frozenset()),
        reviewed=head.reviewed,
        confidence=None if lesson is None else lesson.confidence,
        from_correction=lesson is None or lesson.from_correction,
        instruction_ids=tuple(row.id for row in said),
        task_ids=tuple(dict.fromkeys(row.task_id for row in said)),
        task_subjects=context,
    )


# Conflicts: pairs in which a newer rule seems to contradict an older rule, or a step of a playbook.

State = Literal["unsure", "replaces", "superseded", "both hold"]
"""`replaces` is sure, and becomes `superseded` at the next consolidation."""
AWAITS_A_PERSON = (conflicts.c.state == "unsure") | ((conflicts.c.state == "replaces") & (conflicts.c.step != ""))


class Conflict(Record):
    id: int
    department: str
    older: str
    """The ref of a lesson, an instruction or a playbook."""
    older_text: str
    newer: str
    newer_text: str
    state: State
    """`unsure` shows both in briefs. `replaces` and `superseded` show the newer alone."""
    created_at: datetime


class Pair(NamedTuple):
    older: str
    newer: str
    step: str
    """Where the older is a playbook, the `wording_key` of its step."""
    state: State


class RuleRow(NamedTuple):
    kind: str
    id: int
    text: str
    lesson_id: int | None
    holds: bool


def rule_row(connection: Connection, ref: str, now: datetime | None = None) -> RuleRow | None:
    """Return a lesson or an instruction, or None if it is gone."""
    parsed = Ref.parse(ref)
    row = connection.execute(select(TABLES[parsed.kind]).filter_by(id=parsed.id)).first()
    if row is None:
        return None
    standing = not row.superseded_by and not (now and row.valid_until and row.valid_until < now)
    if parsed.kind == "lesson":
        return RuleRow("lesson", row.id, row.lesson, None, standing)
    return RuleRow("instruction", row.id, row.wording or row.text, row.lesson_id, standing)


def says_the_same(connection: Connection, ref: str, text: str) -> bool:
    """Return whether the ref is of a lesson that holds, and has these words."""
    row = rule_row(connection, ref) if kind_of(ref) == "lesson" else None
    return row is not None and row.holds and spelling_key(row.text) == spelling_key(text)


def add(tx: Transaction, department: str, pair: Pair) -> None:
    """Store a pair, unless it is known: a person may have settled it."""
    known = select(conflicts.c.id).filter_by(older=pair.older, newer=pair.newer, step=pair.step)
    if pair.older != pair.newer and tx.connection.scalar(known) is None:
        tx.insert(conflicts, department=department, **pair._asdict())


def touching(connection: Connection, scope: Scope, rule_refs: Collection[str]) -> list[Pair]:
    """Return the pairs that have any of these refs on either side, but for those in which both hold."""
    columns = select(*(conflicts.c[name] for name in Pair._fields)).order_by(conflicts.c.id)
    unsettled = columns.where(within(scope, conflicts.c.department), conflicts.c.state != "both hold")
    found = (
        Pair(*row)
        for batch in batches(sorted(rule_refs))
        for row in connection.execute(unsettled.where(conflicts.c.older.in_(batch) | conflicts.c.newer.in_(batch)))
    )
    return list(dict.fromkeys(found))


def listed(
    connection: Connection, scope: Scope, now: datetime, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[Conflict]:
    """Return the conflicts that still matter, newest first."""
    query = select(conflicts).where(within(scope, conflicts.c.department), *conditions).order_by(conflicts.c.id.desc())
    found: list[Conflict] = []
    for row in connection.execute(query).all():
        if len(found) == limit:
            break
        newer, older = rule_row(connection, row.newer, now), _older_text(connection, row, now)
        if newer and older and (newer.holds or row.state == "superseded"):
            found.append(Conflict(**row._mapping, older_text=older, newer_text=newer.text))
    return found


def settle(tx: Transaction, row: AnyRow, newer_wins: bool) -> None:
    """Supersede the older rule by the newer, or record that both hold. A playbook's steps are never changed."""
    older = history.locate(tx.connection, Scope(), row.older)
    # A department's exception leaves the wider rule standing for the others.
    retires = not row.step and older.row.department == row.department
    if newer_wins and retires:
        at = history.takeover(older, history.locate(tx.connection, Scope(), row.newer), tx.now)
        tx.update(older.kind, older.table, older.row, "superseded", superseded_by=row.newer, superseded_at=at)
    elif not newer_wins and older.row.superseded_by == row.newer:
        tx.update(older.kind, older.table, older.row, "reinstated", superseded_by=None, superseded_at=None)
    state = "both hold" if not newer_wins else "superseded" if retires else "replaces"
    tx.connection.execute(conflicts.update().filter_by(id=row.id).values(state=state))


def supersede_replaced(tx: Transaction, owned: Scope) -> Iterator[Conflict]:
    """Supersede each rule that a newer one surely replaces, and yield its conflict."""
    sure = conflicts.c.state == "replaces", conflicts.c.step == ""
    for conflict in reversed(listed(tx.connection, owned, tx.now, *sure)):
        row = tx.connection.execute(select(conflicts).filter_by(id=conflict.id)).one()
        if history.locate(tx.connection, Scope(), row.older).row.department == row.department:
            settle(tx, row, newer_wins=True)
            yield conflict


def keep_replaced(tx: Transaction, gone: Collection[str]) -> None:
    """Supersede the rules that these surely replace, so that deleting these does not bring them back."""
    for batch in batches(sorted(gone)):
        sure = select(conflicts).where(conflicts.c.newer.in_(batch), conflicts.c.state == "replaces")
        for row in tx.connection.execute(sure).all():
            if row.older not in gone and not row.step and rule_row(tx.connection, row.older):
                settle(tx, row, newer_wins=True)


def both_hold(tx: Transaction, older: str) -> None:
    """Record that a person has said that this rule holds, whatever seemed to replace it."""
    replaced = conflicts.c.older == older, conflicts.c.state.in_(["replaces", "superseded"])
    tx.connection.execute(conflicts.update().where(*replaced).values(state="both hold"))


def reverse(tx: Transaction, ref: str, at: datetime) -> None:
    """Make a rule the newer side of its conflicts, because it was said again at that time."""
    overtaken = select(conflicts).where(conflicts.c.older == ref, conflicts.c.state != "both hold")
    for row in tx.connection.execute(overtaken).all():
        if _last_said(tx.connection, row.newer) <= at:
            tx.connection.execute(conflicts.delete().filter_by(id=row.id))
            add(tx, row.department, Pair(row.newer, ref, "", "unsure" if row.state == "unsure" else "replaces"))


def redirect(tx: Transaction, old_ref: str, new_ref: str) -> None:
    """Pass the conflicts of a rule to the lesson that now stands for it."""
    for row in _delete(tx, [old_ref]):
        older, newer = (new_ref if ref == old_ref else ref for ref in (row.older, row.newer))
        add(tx, row.department, Pair(older, newer, row.step, row.state))
    for kind, table in (("instruction", instructions), ("lesson", tables.lessons)):
        for row in tx.connection.execute(select(table).filter_by(superseded_by=old_ref)).all():
            successor = None if ref_of(kind, row.id) == new_ref else new_ref
            tx.update(kind, table, row, "superseded", superseded_by=successor)


def drop(tx: Transaction, gone: Collection[str], *, reinstate: bool = True) -> None:
    """Delete the conflicts of rules that are gone. With `reinstate`, what they superseded holds again."""
    for row in _delete(tx, gone):
        if reinstate and row.state == "superseded" and row.older not in gone and rule_row(tx.connection, row.older):
            older = history.locate(tx.connection, Scope(), row.older)
            if older.row.superseded_by == row.newer:
                tx.update(older.kind, older.table, older.row, "reinstated", superseded_by=None, superseded_at=None)


def _delete(tx: Transaction, rule_refs: Collection[str]) -> list[AnyRow]:
    deleted: list[AnyRow] = []
    for batch in batches(sorted(rule_refs)):
        either = conflicts.c.older.in_(batch) | conflicts.c.newer.in_(batch)
        deleted += tx.connection.execute(conflicts.delete().where(either).returning(conflicts))
    return deleted


def _last_said(connection: Connection, ref: str) -> datetime:
    parsed = Ref.parse(ref)
    said = instructions.c.lesson_id if parsed.kind == "lesson" else instructions.c.id
    times = connection.scalars(select(instructions.c.at).where(said == parsed.id)).all()
    last: datetime = max(times) if times else history.locate(connection, Scope(), ref).row.created_at
    return last


def _older_text(connection: Connection, row: AnyRow, now: datetime) -> str | None:
    """None once the older side has been changed or retired by other means."""
    if kind_of(row.older) != "playbook":
        older = rule_row(connection, row.older, now)
        return older.text if older and (older.holds or row.state == "superseded") else None
    named = tables.playbooks.c.key == Ref.parse(row.older).name
    found = playbooks.ranked(connection, Scope(), named, holds(tables.playbooks, now))
    return next((step for playbook in found for step in playbook.steps if wording_key(step) == row.step), None)
