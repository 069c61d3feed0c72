"""The strategic layer's journal: choices, with a date on which to look back at them."""

from datetime import date, datetime

from sqlalchemy import ColumnElement, Connection, select

from legajo.core.access import Scope
from legajo.core.records import ref_of
from legajo.memory.common import MemoryRecord, holds, row_by_id
from legajo.storage.tables import decisions
from legajo.storage.transaction import AnyRow, Transaction, within


class Decision(MemoryRecord):
    context: str
    options: list[str]
    decision: str
    reasoning: str
    reversibility: str
    information_level: str
    expected_outcome: str
    review_date: date | None
    lessons: list[int]
    playbooks: list[str]
    actual_outcome: str | None
    as_expected: bool | None
    reviewed_at: datetime | None
    about: str | None = None
    proposal: int | None = None
    """The id of the lesson that its review proposed."""
    version: int = 1
    """It rises with each change."""


def grounds_of(decision: Decision) -> list[str]:
    """Return the refs of the lessons and playbooks that a decision rests on."""
    return [*(ref_of("lesson", lesson_id) for lesson_id in decision.lessons), *decision.playbooks]


def review(tx: Transaction, decision_id: int, actual_outcome: str, as_expected: bool) -> bool:
    """Record the outcome. False if the same one was there already."""
    row = row_by_id(tx.connection, Scope(), "decision", decisions, decision_id)
    if (row.actual_outcome, row.as_expected) == (actual_outcome, as_expected):
        return False
    outcome = {"actual_outcome": actual_outcome, "as_expected": as_expected, "reviewed_at": tx.now}
    tx.update("decision", decisions, row, "reviewed", **outcome)
    return True


def pending(connection: Connection, scope: Scope, now: datetime, limit: int | None = None) -> list[Decision]:
    """Those whose review date has come and that have no outcome yet, longest due first."""
    due = decisions.c.review_date <= now.date(), decisions.c.actual_outcome.is_(None), holds(decisions, now)
    query = select(decisions).where(within(scope, decisions.c.department), *due).limit(limit)
    return [_decision(row) for row in connection.execute(query.order_by(decisions.c.review_date, decisions.c.id))]


def get(connection: Connection, scope: Scope, decision_id: int) -> Decision:
    return _decision(row_by_id(connection, scope, "decision", decisions, decision_id))


def newest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Decision]:
    query = select(decisions).where(within(scope, decisions.c.department), *conditions)
    return [
        _decision(row) for row in connection.execute(query.order_by(decisions.c.id.desc()).limit(limit).offset(offset))
    ]


def _decision(row: AnyRow) -> Decision:
    return Decision(ref=ref_of("decision", row.id), **row._mapping)
