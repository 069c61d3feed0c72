"""The episodic layer: what happened."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select

from legajo import lang
from legajo.core.access import Scope
from legajo.core.records import ref_of
from legajo.core.text import fold
from legajo.memory.common import MemoryRecord, id_with_key, row_by_id
from legajo.storage.tables import events
from legajo.storage.transaction import AnyRow, Transaction, within

_WORD_BREAK = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CONTEXT_CHARS = 2000

OUTCOMES = frozenset({"task_completed", "task_failed"})
OUTAGE = "api_error"
INTERRUPTIONS = frozenset({OUTAGE, "exception"})
"""The types that a task logs for an outage or a crash, which say nothing of the work."""
USER_MESSAGE, ASSISTANT_MESSAGE = "user_message", "assistant_message"
USER_INSTRUCTION, USER_CORRECTION, USER_FACT = "user_instruction", "user_correction", "user_fact"
FROM_A_TURN = frozenset({USER_INSTRUCTION, USER_CORRECTION, USER_FACT})
"""Each links to the turn that it came from."""
OF_A_TRANSCRIPT = FROM_A_TURN | {USER_MESSAGE, ASSISTANT_MESSAGE}
"""These are about one user, and reach no brief but that user's."""


class Event(MemoryRecord):
    event_type: str
    description: str
    significance: int
    data: dict[str, Any]
    at: datetime
    key: str | None
    failure: bool
    resolution: str | None
    resolved_at: datetime | None
    links: list[str]
    """Refs of what it concerns, such as the playbook that was being followed."""
    repeats: int
    about: str | None = None
    settled_by: Literal["attempt", "correction"] | None = None
    """For a task's own failure, what gave it its resolution."""
    version: int = 1
    """It rises with each change."""


def names_a_failure(event_type: str, context: str = "") -> bool:
    """Return whether a type says that something went wrong. `context` is the event's department and description.

    To a lawyer a "fallo" is a ruling, so such a word is a failure only where nothing speaks of a court.
    """
    words = _WORD_BREAK.sub(" ", event_type)
    if lang.has("no failure", words):
        return False
    if lang.has("failure", words):
        return True
    if not lang.has("failure or lawsuit", words):
        return False
    about = f"{words} {_WORD_BREAK.sub(' ', context[:_CONTEXT_CHARS])}"
    return lang.has("machine", words) or not lang.has("court", about)


def log(
    tx: Transaction,
    event_type: str,
    department: str,
    description: str,
    significance: int,
    data: dict[str, Any],
    *,
    at: datetime | None = None,
    key: str | None = None,
    failure: bool | None = None,
    links: Sequence[str] = (),
    about: str | None = None,
) -> int:
    """Store an event. A `key` that the department has used before returns the earlier event's id."""
    if (earlier := id_with_key(tx.connection, events, department, key)) is not None:
        return earlier
    return tx.create(
        "event",
        events,
        event_type=event_type,
        department=department,
        description=description,
        significance=significance,
        data=data,
        at=at or tx.now,
        key=key,
        failure=names_a_failure(event_type, f"{department} {description}") if failure is None else failure,
        links=list(links),
        about=about,
    )


def stored_types(connection: Connection, wanted: Sequence[str]) -> list[str]:
    """Each spelling in use of these types, whatever its case and accents, which SQLite cannot fold by itself."""
    folded = {fold(name.strip()) for name in wanted}
    return [each for each in connection.scalars(select(events.c.event_type).distinct()) if fold(each) in folded]


def of_type(connection: Connection, event_type: str) -> ColumnElement[bool]:
    return events.c.event_type.in_(stored_types(connection, [event_type]))


def resolve(tx: Transaction, event_id: int, resolution: str | None, settled_by: str | None = None) -> None:
    """Give a failure its resolution or, with None, take it away."""
    row = row_by_id(tx.connection, Scope(), "event", events, event_id)
    if (row.resolution, row.settled_by) != (resolution, settled_by):
        values = {"resolution": resolution, "resolved_at": tx.now if resolution else None, "settled_by": settled_by}
        tx.update("event", events, row, "resolved" if resolution else "reopened", failure=True, **values)


def get(connection: Connection, scope: Scope, event_id: int) -> Event:
    return _event(row_by_id(connection, scope, "event", events, event_id))


def newest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Event]:
    query = select(events).where(within(scope, events.c.department), *conditions)
    ordered = query.order_by(events.c.at.desc(), events.c.id.desc()).limit(limit).offset(offset)
    return [_event(row) for row in connection.execute(ordered)]


def _event(row: AnyRow) -> Event:
    return Event(ref=ref_of("event", row.id), **row._mapping)
