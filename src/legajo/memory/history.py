"""Any memory by its ref: finding it, its history, when it holds, and which events can be pruned."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Table, false, select

from legajo.core.access import Caller, Scope, lineage
from legajo.core.dates import When, parse_end, parse_time
from legajo.core.records import Record, Ref, ids_of, mentioned_ids
from legajo.errors import Forbidden, InvalidInput, NotFound, notify
from legajo.memory.common import date_column
from legajo.memory.kinds import KINDS, TABLES
from legajo.memory.notes import is_withheld
from legajo.storage.tables import (
    credit,
    events,
    history,
    instructions,
    lesson_evidence,
    lessons,
    playbook_versions,
    tasks,
)
from legajo.storage.transaction import AnyRow, Transaction, within

SOMEONE = "someone"
# A task in any department that sees a playbook or a lesson does these to it, so their author may be another client.
_DONE_BY_OUTCOMES = {
    "playbook": {"succeeded", "failed", "corrected", "retired", "prevailed", "unflagged"},
    "lesson": {"weighed", "outcome withdrawn"},
}

_WITH_ITS_TASK = "dated with its task"
_NO_SIGN_OF_USE = ("created", "folded", "repeated")


class Change(Record):
    action: str
    author: str
    at: datetime
    before: dict[str, Any] | None
    after: dict[str, Any] | None


@dataclass(frozen=True)
class Located:
    kind: str
    row: AnyRow

    @property
    def table(self) -> Table:
        return KINDS[self.kind].table

    @property
    def ref(self) -> str:
        return KINDS[self.kind].ref(self.row)


def locate(connection: Connection, scope: Scope, ref: str) -> Located:
    parsed = Ref.parse(ref)
    kind, name = KINDS.get(parsed.kind), str(parsed.name)
    if kind is None or not name:
        raise InvalidInput(f'"{ref}" is not the ref of a memory. Those look like event:12 or playbook:legal/alta.')
    if kind.named_by == "id":
        named = false() if parsed.id is None else kind.table.c.id == parsed.id
    else:
        named = kind.table.c[kind.named_by] == (kind.spelled(connection, scope, name) if kind.spelled else name)
    row = connection.execute(select(kind.table).where(named, kind.seen_by(scope))).first()
    if row is None:
        raise NotFound(f"No {ref}. See `legajo {kind.name} list`.")
    return Located(kind.name, row)


def changes_of(
    connection: Connection, caller: Caller, kind: str, item_id: int, limit: int | None, offset: int
) -> list[Change]:
    """Return the changes to a record that the caller may see, oldest first."""
    scope = caller.scope()
    own = select(history).where(history.c.kind == kind, history.c.item_id == item_id, ~is_withheld(scope))
    rows = connection.execute(own.order_by(history.c.id).limit(limit).offset(offset))
    return [Change(**entry_for(scope, row._mapping, caller.name)) for row in rows]


def entry_for(scope: Scope, row: Mapping[Any, Any], reader: str | None = None) -> dict[str, Any]:
    """Return a row of history without the names of callers and bases that may be out of scope."""
    entry = dict(row)
    by_an_outcome = entry["action"] in _DONE_BY_OUTCOMES.get(entry["kind"], ())
    if scope.departments is not None and by_an_outcome and entry["author"] != reader:
        entry["author"] = SOMEONE
    if scope != Scope() and entry["kind"] == "task" and entry["after"]:
        entry["after"] = {name: value for name, value in entry["after"].items() if name != "bases"}
    return entry


def begin(
    tx: Transaction,
    caller: Caller,
    ref: str,
    supersedes: str | None,
    valid_until: When | None,
    valid_from: When | None = None,
) -> None:
    """Apply what was said of a memory's lifetime as it was written."""
    if valid_from:
        _check_order("It", parse_time(valid_from), parse_end(valid_until) if valid_until else None)
        set_first_day(tx, caller, ref, valid_from)
    if supersedes:
        supersede(tx, caller, supersedes, ref)
    if valid_until:
        expire(tx, caller, ref, valid_until)


def tell_if_over(tx: Transaction, ref: str) -> None:
    """Warn a caller who has just written to a memory that no brief or search will show."""
    row = locate(tx.connection, Scope(), ref).row
    if row.superseded_by and not (row.superseded_at and row.superseded_at > tx.now):
        notify(f"{ref} is superseded by {row.superseded_by}. To use it again: legajo supersede {ref} --undo")
    elif row.valid_until and row.valid_until < tx.now:
        notify(f"{ref} held until {row.valid_until:%Y-%m-%d}. To use it again: legajo expire {ref} --undo")


def supersede(tx: Transaction, caller: Caller, old_ref: str, new_ref: str | None) -> None:
    """Have the memory `new_ref` replace `old_ref`. With no `new_ref`, the old one holds again."""
    old = _own(tx, caller, old_ref)
    if new_ref is None:
        tx.update(old.kind, old.table, old.row, "reinstated", superseded_by=None, superseded_at=None)
        _pass_to_correction(tx, old)
        return
    new = locate(tx.connection, caller.scope(), new_ref)
    if old.row.superseded_by == new.ref:
        return
    if new.row.superseded_by == old.ref:  # going back to what held before
        supersede(tx, caller, new.ref, None)
    else:
        _check_successor(old, new)
    tx.update(
        old.kind, old.table, old.row, "superseded", superseded_by=new.ref, superseded_at=takeover(old, new, tx.now)
    )
    _pass_to_correction(tx, old)


def takeover(old: Located, new: Located, now: datetime) -> datetime:
    """Return when `new` replaces `old`: on its first day or, if it states none, at its own date.

    A successor that is no newer than the memory that it replaces takes over now.
    """
    stated: datetime | None = new.row.valid_from
    if stated:
        return stated
    written: datetime = new.row._mapping[date_column(new.table)]
    return min(written, now) if written > (old.row.valid_from or old.row._mapping[date_column(old.table)]) else now


def set_first_day(tx: Transaction, caller: Caller, ref: str, valid_from: When | None) -> None:
    """Set the date from which a memory holds. Those that it supersedes hold until then."""
    memory, start = _own(tx, caller, ref), parse_time(valid_from) if valid_from else None
    _check_order(memory.ref, start, memory.row.valid_until)
    tx.update(memory.kind, memory.table, memory.row, "dated", valid_from=start)
    memory = locate(tx.connection, Scope(), memory.ref)
    for kind, table in TABLES.items():
        replaced = select(table).where(table.c.superseded_by == memory.ref, table.c.superseded_at.is_not(None))
        for row in tx.connection.execute(replaced).all():
            tx.update(kind, table, row, "superseded", superseded_at=takeover(Located(kind, row), memory, tx.now))
    if start and start > tx.now:
        notify(f"{memory.ref} holds from {start:%Y-%m-%d}. Until then it is in no brief, list or search.")


def _check_order(ref: str, start: datetime | None, end: datetime | None) -> None:
    if start and end and start > end:
        raise InvalidInput(f"{ref} would end ({end:%Y-%m-%d}) before it begins ({start:%Y-%m-%d}). Check the dates.")


def _check_successor(old: Located, new: Located) -> None:
    if new.ref == old.ref:
        raise InvalidInput(f"{old.ref} cannot supersede itself. Name the older memory.")
    if new.row.superseded_by:
        raise InvalidInput(
            f"{new.ref} is itself superseded by {new.row.superseded_by}. Name that one, or reinstate it."
        )
    if new.kind == "note" and new.row.content is None:
        raise InvalidInput(f"{new.ref} was deleted. Restore it first.")
    if new.row.department not in lineage(old.row.department):
        raise InvalidInput(
            f'Not all who see {old.ref} would see its successor in "{new.row.department}". '
            f'Store the new memory in the department "{old.row.department}", or expire the old one.'
        )


def expire(tx: Transaction, caller: Caller, ref: str, valid_until: When | None) -> None:
    memory, end = _own(tx, caller, ref), parse_end(valid_until) if valid_until else None
    if memory.row.valid_from and memory.row.valid_from <= tx.now:  # One that is still to come can be called off.
        _check_order(memory.ref, memory.row.valid_from, end)
    tx.update(memory.kind, memory.table, memory.row, "dated", valid_until=end)
    _pass_to_correction(tx, memory)


def _pass_to_correction(tx: Transaction, memory: Located) -> None:
    """A task's correction holds as long as the event of its outcome does, in each place that repeats it."""
    task_ids = ids_of("task", memory.row.links) if memory.kind == "event" else []
    own = select(tasks.c.id, tasks.c.failure_events).where(tasks.c.id.in_(task_ids))
    task = tx.connection.execute(own.where(tasks.c.outcome_event == memory.row.id)).first() if task_ids else None
    if task is None:
        return
    outcome = locate(tx.connection, Scope(), memory.ref).row
    end = tx.now - timedelta(seconds=1) if outcome.superseded_by else outcome.valid_until
    corrected = select(events).where(events.c.id.in_(task.failure_events), events.c.settled_by == "correction")
    for row in tx.connection.execute(corrected).all():
        tx.update("event", events, row, _WITH_ITS_TASK, valid_until=end)
    said = tx.connection.execute(select(instructions).filter_by(task_id=task.id)).all()
    for row in said:
        tx.update("instruction", instructions, row, _WITH_ITS_TASK, valid_until=end)
    made = select(lessons).where(lessons.c.id.in_([row.lesson_id for row in said]), lessons.c.from_correction)
    for row in tx.connection.execute(made).all():
        ends = tx.connection.scalars(select(instructions.c.valid_until).filter_by(lesson_id=row.id)).all()
        dated = select(history.c.action).filter_by(kind="lesson", item_id=row.id, action="dated").limit(1)
        if row.valid_until is None or not tx.connection.scalar(dated):  # A date that a person gave it stands.
            tx.update("lesson", lessons, row, _WITH_ITS_TASK, valid_until=max(ends) if all(ends) else None)


def prunable(
    connection: Connection, owned: Scope, now: datetime, days: int = 90, max_significance: int = 3
) -> list[int]:
    """Return the ids of the events that are old, minor and not in use."""
    cutoff, event = now - timedelta(days=days), events.c
    old_and_minor = within(owned, event.department), event.at < cutoff, event.significance <= max_significance
    over = event.valid_until.is_(None) | (event.valid_until < now)
    over &= event.valid_from.is_(None) | (event.valid_from < cutoff)
    settled = event.resolved_at.is_(None) | (event.resolved_at < cutoff)
    found = set(connection.scalars(select(event.id).where(*old_and_minor, over, settled)))
    if not found:
        return []
    found.difference_update(_in_use(connection, cutoff))
    # What supersedes a memory that stays must stay too, and so must its own successor.
    successors = {
        (kind, row.id): heir
        for kind, table in TABLES.items()
        for row in connection.execute(
            select(table.c.id, table.c.superseded_by).where(table.c.superseded_by.is_not(None))
        )
        for heir in ids_of("event", [row.superseded_by])
    }
    needed = [heir for (kind, old), heir in successors.items() if kind != "event" or old not in found]
    while needed:
        if (heir := needed.pop()) in found:
            found.remove(heir)
            needed += [successors["event", heir]] if ("event", heir) in successors else []
    return sorted(found)


def _in_use(connection: Connection, since: datetime) -> Iterator[int]:
    """Yield the events that something rests on, and those that were changed or that helped a task since that time."""
    # A precedent is withdrawn through the event of its outcome.
    yield from connection.scalars(select(tasks.c.outcome_event).where(tasks.c.outcome_event.is_not(None)))
    for text in connection.scalars(select(lesson_evidence.c.text).where(lesson_evidence.c.text.contains("event:"))):
        yield from mentioned_ids("event", text)
    for sources in connection.scalars(
        select(playbook_versions.c.sources).filter(playbook_versions.c.standing != "retired")
    ):
        yield from ids_of("event", sources)
    changed = history.c.kind == "event", history.c.at >= since, history.c.action.not_in(_NO_SIGN_OF_USE)
    yield from connection.scalars(select(history.c.item_id).where(*changed))
    recent = set(connection.scalars(select(tasks.c.id).where(tasks.c.finished_at >= since)))
    for ref, outcomes in connection.execute(
        select(credit.c.ref, credit.c.recent).where(credit.c.ref.startswith("event:"))
    ):
        if any(helped and task_id in recent for task_id, helped in outcomes):
            yield from ids_of("event", [ref])


def _own(tx: Transaction, caller: Caller, ref: str) -> Located:
    memory = locate(tx.connection, caller.scope(), ref)
    caller.writable(memory.row.department)
    if memory.kind == "playbook" and memory.row.pinned and caller.role != "admin":
        raise Forbidden(f"{memory.ref} is pinned. Only an admin can withdraw it, or unpin it.")
    return memory
