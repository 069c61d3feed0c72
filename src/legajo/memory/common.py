"""What the memories of every layer share."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Table, and_, func, or_, select

from legajo.core.access import Scope
from legajo.core.records import Record
from legajo.core.text import one_line, shorten
from legajo.errors import Conflict, NotFound
from legajo.storage.transaction import AnyRow, within

_QUOTED_CHARS = 300


class MemoryRecord(Record):
    id: int
    uuid: str
    ref: str
    department: str
    author: str
    created_at: datetime
    superseded_by: str | None = None
    superseded_at: datetime | None = None
    """When its successor takes over. None for a repeat, or an outcome that was corrected."""
    valid_from: datetime | None = None
    valid_until: datetime | None = None


def last_moment(memory: MemoryRecord) -> datetime | None:
    """Return when a memory stops holding, by its own date or by its successor's."""
    if not (memory.superseded_by and memory.superseded_at):
        return memory.valid_until
    replaced = memory.superseded_at - timedelta(microseconds=1)
    return min(replaced, memory.valid_until or replaced)


def holds(table: Table, now: datetime) -> ColumnElement[bool]:
    """Return the condition that a memory is within its dates, and that no successor has taken over."""
    return and_(
        or_(table.c.superseded_by.is_(None), table.c.superseded_at > now),
        or_(table.c.valid_from.is_(None), table.c.valid_from <= now),
        or_(table.c.valid_until.is_(None), table.c.valid_until >= now),
    )


def had_begun(table: Table, then: datetime) -> ColumnElement[bool]:
    """Return the condition that a memory was there by then. With no `valid_from`, it counts from its own date."""
    return func.coalesce(table.c.valid_from, date_column(table)) <= then


def date_column(table: Table) -> ColumnElement[datetime]:
    """Return when it happened or was said. Of a note, that is when its present text was written."""
    return table.c.updated_at if table.name == "notes" else table.c.get("at", table.c.created_at)


def require_version(ref: str, version: int, expected: int | None, says: str | None) -> None:
    """Raise `Conflict`, quoting what the record `says` now, unless it is at the version that the writer read."""
    if expected is not None and expected != version:
        now = f" It now says: “{shorten(one_line(says), _QUOTED_CHARS)}”" if says else ""
        raise Conflict(
            f"{ref} is at version {version}, not {expected}: it changed since it was read. "
            f"Read it again and redo the edit.{now}"
        )


def row_by_id(connection: Connection, scope: Scope, kind: str, table: Table, item_id: int) -> AnyRow:
    row = connection.execute(select(table).where(table.c.id == item_id, within(scope, table.c.department))).first()
    if row is None:
        raise NotFound(f"No {kind} {item_id}. See `legajo {kind} list`.")
    return row


def id_with_key(connection: Connection, table: Table, department: str, key: str | None) -> int | None:
    """Return the id of the event or task that a department stored under a retry key, if it did."""
    if key is None:
        return None
    found: int | None = connection.scalar(select(table.c.id).filter_by(department=department, key=key))
    return found
