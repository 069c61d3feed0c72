"""Storing tickets as events or past tasks, and telling which stored record each one is.

Every help desk has a ticket 1, so a number and a day prove nothing alone. In doubt a ticket is new: a copy too many can
be seen and removed, while a ticket that is written over another is lost.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from difflib import SequenceMatcher
from typing import Any

from sqlalchemy import Connection, Table, select

from legajo.core.access import Caller, Scope, lineage
from legajo.core.text import digest, fold, shorten, wording_key
from legajo.errors import notify
from legajo.importing.folders import ImportReport, Skipped
from legajo.importing.tickets import USUAL_SIGNIFICANCE, USUAL_TYPE, Ticket
from legajo.learning import corrections
from legajo.memory.events import names_a_failure
from legajo.storage.tables import events, history, tasks
from legajo.storage.tombstones import TICKET_PREFIX, WAS_FORGOTTEN, Tombstones, family_of, ticket_keys
from legajo.storage.transaction import AnyRow, Transaction, batches, within
from legajo.tasks import outcomes, store
from legajo.tasks.outcomes import Usage

ALIKE = 0.8
_COMPARED_CHARS = 300
# Two exports of one ticket may be in different time zones.
_ZONE_STEP = timedelta(minutes=30)

_EVENTS_TO_A_BATCH, _TASKS_TO_A_BATCH = 2000, 200


@dataclass
class Match:
    """A ticket, the stored records that share its number and day, and the one that it is."""

    ticket: Ticket
    candidates: list[AnyRow]
    row: AnyRow | None = None


def match(connection: Connection, table: Table, tickets: list[Ticket], caller: Caller) -> list[Match]:
    """Pair tickets with the events or tasks that earlier imports made. No record is paired twice."""
    stored = _stored(connection, table, tickets, caller)
    matches = [Match(each, [row for key in sorted(_families(each)) for row in stored.get(key, ())]) for each in tickets]
    taken: set[int] = set()

    def pair(fits: Callable[[Ticket, AnyRow], bool]) -> None:
        for each in (each for each in matches if each.row is None):
            each.row = next((row for row in each.candidates if row.id not in taken and fits(each.ticket, row)), None)
            if each.row is not None:
                taken.add(each.row.id)

    pair(lambda ticket, row: _is_same(ticket, row) and ticket.resolution == row.resolution)
    evidence = _weigh(matches, taken, caller)
    pair(evidence.was_updated)
    pair(evidence.was_moved)
    pair(evidence.was_reworded)
    for each in matches:
        if each.row is None and any(_is_same(each.ticket, row) for row in each.candidates):
            each.ticket.key += ":" + digest(each.ticket.resolution or "")[:8]
    return matches


@dataclass(frozen=True)
class _Evidence:
    """What a whole file says of whether it comes from the same system as the stored tickets."""

    caller: Caller
    agreeing: int
    """Its tickets that are stored with the same words."""
    in_place: int
    """Those of them that are also in the same department."""
    clashing: int
    """Its tickets whose number and day are stored with other words."""

    def was_updated(self, ticket: Ticket, row: AnyRow) -> bool:
        """In another office's file, the same words with another resolution are another ticket."""
        return _is_same(ticket, row) and not (self.clashing > self.agreeing and ticket.resolution and row.resolution)

    def was_moved(self, ticket: Ticket, row: AnyRow) -> bool:
        return self.clashing <= self.agreeing and _says_the_same(ticket, row) and self._may_move(ticket, row)

    def was_reworded(self, ticket: Ticket, row: AnyRow) -> bool:
        """It takes two of three signs: the very minute, a file whose other tickets agree, and nearly the same words."""
        if self.clashing > max(self.agreeing, 1) or not self._may_move(ticket, row):
            return False
        if not ticket.at or not _same_moment(ticket.at, row.at):
            return False
        same_minute = ticket.at.time() != time() and abs(ticket.at - row.at) < timedelta(minutes=1)
        return sum((same_minute, self.agreeing > self.clashing, _alike(ticket.description, row.description))) >= 2

    def _may_move(self, ticket: Ticket, row: AnyRow) -> bool:
        if ticket.department in lineage(row.department):  # its own, or an older file that gave it none
            return True
        if not self.caller.owns(row.department):
            return False
        # From one department to another only by the file's own column, and if its other tickets are where they were.
        reassigned = ticket.names_its_department and self.in_place > self.clashing
        return reassigned or row.department in lineage(ticket.department)


def _weigh(matches: list[Match], taken: set[int], caller: Caller) -> _Evidence:
    agreeing = in_place = clashing = 0
    for each in matches:
        rows = [each.row] if each.row is not None else [row for row in each.candidates if row.id not in taken]
        same = [row for row in rows if _says_the_same(each.ticket, row)]
        agreeing += bool(same)
        in_place += any(row.department == each.ticket.department for row in same)
        clashing += bool(rows and not same)
    return _Evidence(caller, agreeing, in_place, clashing)


def _families(ticket: Ticket) -> set[str]:
    return {family_of(ticket.key), *ticket.other_keys}


def _is_same(ticket: Ticket, row: AnyRow) -> bool:
    return row.department == ticket.department and _says_the_same(ticket, row)


def _stored(connection: Connection, table: Table, tickets: list[Ticket], caller: Caller) -> dict[str, list[AnyRow]]:
    """The records in the tickets' families, by family."""
    wanted = {key for ticket in tickets for key in _families(ticket)}
    imported = table.c.key.startswith(TICKET_PREFIX), within(caller.scope(), table.c.department)
    ids = [
        row.id
        for row in connection.execute(select(table.c.id, table.c.key).where(*imported))
        if family_of(row.key) in wanted
    ]
    found = defaultdict(list)
    for row in _rows(connection, table, sorted(ids)):
        found[family_of(row.key)].append(row)
    return found


def _rows(connection: Connection, table: Table, ids: list[int]) -> Iterator[AnyRow]:
    at = table.c.at if "at" in table.c else table.c.started_at.label("at")
    columns = select(table.c.id, table.c.key, table.c.department, table.c.description, table.c.resolution, at)
    for batch in batches(ids):
        yield from connection.execute(columns.where(table.c.id.in_(batch)).order_by(table.c.id))


def _says_the_same(ticket: Ticket, row: AnyRow) -> bool:
    """By its key too, which keeps the wording that the record was first imported with."""
    if row.key in (ticket.key, *ticket.other_keys) or row.key.startswith(ticket.key + ":"):
        return True
    same_moment = ticket.at is None or _same_moment(ticket.at, row.at)
    return same_moment and wording_key(ticket.description) == wording_key(row.description)


def _same_moment(first: datetime, second: datetime) -> bool:
    """As far as can be told: one export may give only the day, or no seconds."""
    if time() in (first.time(), second.time()):
        return True
    apart = first.replace(second=0, microsecond=0) - second.replace(second=0, microsecond=0)
    return not apart % _ZONE_STEP


def _alike(first: str, second: str) -> bool:
    first, second = fold(first), fold(second)
    if first.startswith(second + "\n") or second.startswith(first + "\n"):  # one has more lines
        return True
    return SequenceMatcher(None, first[:_COMPARED_CHARS], second[:_COMPARED_CHARS], autojunk=False).ratio() >= ALIKE


@dataclass(frozen=True)
class _Change:
    ticket: Ticket
    row: AnyRow
    values: dict[str, Any]


@dataclass
class _Work:
    new: list[Ticket] = field(default_factory=list)
    changes: list[_Change] = field(default_factory=list)
    forgotten: list[Ticket] = field(default_factory=list)
    outdated: int = 0
    """How many tickets say something that their record has said before, and no longer does."""


def store_tickets(
    tickets: list[Ticket],
    report: ImportReport,
    caller: Caller,
    reading: Callable[[], AbstractContextManager[Connection]],
    writing: Callable[[], AbstractContextManager[Transaction]],
    dry_run: bool,
) -> ImportReport:
    """Add the new tickets and update those that changed, and return the report with its counts."""
    as_events = report.kind == "events"
    table, write = (events, _write_events) if as_events else (tasks, _write_tasks)
    with reading() as connection:
        matches = match(connection, table, tickets, caller)
    counts: Counter[str] = Counter()
    outdated = 0
    for batch in batches(matches, _EVENTS_TO_A_BATCH if as_events else _TASKS_TO_A_BATCH):
        with reading() as connection:
            work = _work(connection, table, batch)
        if (work.new or work.changes) and not dry_run:
            with writing() as tx:
                work = _work(tx.connection, table, batch)  # another import may have come between
                write(tx, work)
        left = len(batch) - len(work.new) - len(work.changes) - len(work.forgotten)
        counts.update(added=len(work.new), updated=len(work.changes), unchanged=left)
        report.skipped.extend(Skipped(place=ticket.place, reason=WAS_FORGOTTEN) for ticket in work.forgotten)
        outdated += work.outdated
    if outdated:
        notify(
            f"Tickets that have changed here since this file was written, and keep their later values: {outdated:,}."
        )
    return report.model_copy(update={**counts, "dry_run": dry_run})


def _work(connection: Connection, table: Table, batch: Sequence[Match]) -> _Work:
    paired = select(table).where(table.c.id.in_([each.row.id for each in batch if each.row is not None]))
    rows = {row.id: row for row in connection.execute(paired)}
    work, unpaired, differing = _Work(), [], []
    for each in batch:
        if each.row is None or (row := rows.get(each.row.id)) is None:
            unpaired.append(each.ticket)
        elif stated := _differences(each.ticket, row, table):
            differing.append(_Change(each.ticket, row, stated))

    earlier = _earlier_values(connection, table, [change.row.id for change in differing])
    for change in differing:
        news = {name: value for name, value in change.values.items() if value not in earlier[change.row.id, name]}
        work.outdated += len(news) < len(change.values)
        if change.ticket.department in lineage(change.row.department):  # an import never shows a ticket to more people
            news.pop("department", None)
        if news:
            work.changes.append(_Change(change.ticket, change.row, news))

    same_keys = select(table.c.department, table.c.key).where(table.c.key.in_([ticket.key for ticket in unpaired]))
    stored = {(row.department, row.key) for row in connection.execute(same_keys)}
    keys = [[key for own in (ticket.key, *ticket.other_keys) for key in ticket_keys(own)] for ticket in unpaired]
    marks = Tombstones(connection, (key for own in keys for key in own))
    for ticket, own in zip(unpaired, keys, strict=True):
        if (ticket.department, ticket.key) not in stored:
            rest = "\n".join(map(str, (ticket.resolution, ticket.agent, ticket.output, *ticket.data.values())))
            is_forgotten = marks.keep_out(own, ticket.description, ticket.department, rest)
            (work.forgotten if is_forgotten else work.new).append(ticket)
    return work


def _differences(ticket: Ticket, row: AnyRow, table: Table) -> dict[str, Any]:
    """What the ticket says and its record does not. An empty cell says nothing."""
    stated: dict[str, Any] = {
        "department": ticket.department,
        "description": ticket.description,
        "resolution": ticket.resolution,
    }
    if table is events:
        stated["event_type"] = None if ticket.type == USUAL_TYPE else ticket.type
        stated["significance"] = None if ticket.significance == USUAL_SIGNIFICANCE else ticket.significance
        stated |= dict(_flat({"data": ticket.data}))
    else:
        stated |= {"success": ticket.status == "succeeded", "agent": ticket.agent, "cost": ticket.cost}
    stored = dict(_flat(row._asdict()))
    return {name: value for name, value in stated.items() if value is not None and value != stored.get(name)}


def _earlier_values(connection: Connection, table: Table, ids: list[int]) -> dict[tuple[int, str], list[Any]]:
    """By record and field, the values that were replaced: by a later file, or by a person."""
    values = defaultdict(list)
    entries = select(history.c.item_id, history.c.before).filter_by(kind="event" if table is events else "task")
    for entry in connection.execute(entries.where(history.c.item_id.in_(ids))):
        for name, value in _flat(entry.before or {}):
            values[entry.item_id, name].append(value)
    return values


def _flat(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """With each of an event's other columns as a field, called `data.HEADER`."""
    for name, value in values.items():
        if name == "data":
            yield from ((f"data.{header}", cell) for header, cell in value.items())
        else:
            yield name, value


def _write_events(tx: Transaction, work: _Work) -> None:
    rows = [
        {
            "event_type": ticket.type,
            "department": ticket.department,
            "description": ticket.description,
            "significance": ticket.significance,
            "data": ticket.data,
            "at": ticket.at or tx.now,
            "key": ticket.key,
            "failure": bool(ticket.resolution) or _is_unresolved(ticket),
            "resolution": ticket.resolution,
            "resolved_at": (ticket.finished or ticket.at or tx.now) if ticket.resolution else None,
        }
        for ticket in work.new
    ]
    tx.create_many("event", events, rows)
    for change in work.changes:
        _update_event(tx, change.ticket, change.row, change.values)


def _update_event(tx: Transaction, ticket: Ticket, row: AnyRow, news: dict[str, Any]) -> None:
    if "resolution" in news and row.resolution:
        corrections.resolve(tx, row.id, news["resolution"])  # with what was learned from the earlier one
        row = tx.connection.execute(select(events).filter_by(id=row.id)).one()
    cells = {name.removeprefix("data."): cell for name, cell in news.items() if name.startswith("data.")}
    values = {name: value for name, value in news.items() if not name.startswith("data.")} | {"data": row.data | cells}
    if "resolution" in news:
        values |= {"failure": True, "resolved_at": ticket.finished or ticket.at or tx.now}
    elif not row.resolution and ("event_type" in news or not cells.keys().isdisjoint(ticket.status_columns)):
        values["failure"] = _is_unresolved(ticket)
    if "department" in news:
        values["key"] = _free_key(tx, events, ticket)
    tx.update("event", events, row, "resolved" if "resolution" in news else "edited", **values)


def _is_unresolved(ticket: Ticket) -> bool:
    """An incident that was closed with no word on how is not a failure, or briefs would warn that it is unresolved."""
    context = f"{ticket.department} {ticket.description}"
    return ticket.status == "failed" or (ticket.status != "succeeded" and names_a_failure(ticket.type, context))


def _free_key(tx: Transaction, table: Table, ticket: Ticket) -> str:
    """The key for a record that moves to the ticket's department."""
    key = ticket.key
    while tx.connection.scalar(select(table.c.id).filter_by(department=ticket.department, key=key)):
        key += ":moved"
    return key


def _write_tasks(tx: Transaction, work: _Work) -> None:
    for ticket in work.new:
        outcomes.record(
            tx,
            ticket.description,
            ticket.status == "succeeded",
            department=ticket.department,
            output=ticket.output,
            resolution=ticket.resolution,
            agent=ticket.agent,
            started_at=ticket.at,
            finished_at=ticket.finished,
            key=ticket.key,
            attempts=ticket.attempts,
            usage=Usage(cost=ticket.cost),
        )
    for change in work.changes:
        _update_task(tx, change.ticket, change.row, dict(change.values))


def _update_task(tx: Transaction, ticket: Ticket, row: AnyRow, news: dict[str, Any]) -> None:
    ends_anew = not news.keys().isdisjoint({"success", "resolution", "department"})
    success, resolution = news.pop("success", row.success), news.pop("resolution", row.resolution)
    of_its_events = {}
    if "department" in news:
        # Its instructions, and the lessons made of them, are given again below, in the new department.
        corrections.record(tx, row.id, row.department, [], reviewed=True, at=tx.now)
        news["key"], of_its_events["department"] = _free_key(tx, tasks, ticket), ticket.department
    if "description" in news:
        of_its_events["description"] = shorten(ticket.description, outcomes.MAX_EVENT_CHARS)
    if "cost" in news:
        news["cost_stated"] = True
    tx.update("task", tasks, row, "edited", **news)
    # History also knows the events of outcomes that were corrected.
    logged = select(history.c.after["outcome_event"].as_integer()).filter_by(kind="task", item_id=row.id)
    for event in tx.connection.execute(select(events).where(events.c.id.in_(logged))).all():
        tx.update("event", events, event, "edited", **of_its_events)
    if ends_anew:
        outcome = outcomes.Outcome(success, resolution, at=ticket.finished or row.finished_at)
        outcomes.finish(tx, store.load(tx.connection, Scope(), row.id), outcome)
