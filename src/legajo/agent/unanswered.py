"""Searches by agents that found nothing: what the bases lack."""

from datetime import datetime

from sqlalchemy import Connection, select

from legajo.access import Caller
from legajo.errors import NotFound
from legajo.memory.secrets import mask_text
from legajo.notices import collecting
from legajo.records import Record
from legajo.storage.queries import within
from legajo.storage.tables.agents import unanswered
from legajo.storage.transaction import Transaction
from legajo.text import one_line, shorten, wording_key

MAX_QUESTION_CHARS = 300
KEPT_TO_A_DEPARTMENT = 500
_NEWEST = unanswered.c.last_at.desc(), unanswered.c.id.desc()


class Unanswered(Record):
    id: int
    question: str
    agent: str
    department: str
    count: int
    last_at: datetime


def record(tx: Transaction, agent: str, department: str, question: str) -> None:
    with collecting():
        question = shorten(one_line(mask_text(question)), MAX_QUESTION_CHARS)
    same = {"agent": agent, "department": department, "wording_key": wording_key(question)}
    repeat = unanswered.update().filter_by(**same).values(count=unanswered.c["count"] + 1, last_at=tx.now)
    if not tx.connection.execute(repeat).rowcount:
        tx.connection.execute(unanswered.insert().values(question=question, count=1, last_at=tx.now, **same))
        oldest = select(unanswered.c.id).filter_by(department=department).order_by(*_NEWEST)
        tx.connection.execute(unanswered.delete().where(unanswered.c.id.in_(oldest.offset(KEPT_TO_A_DEPARTMENT))))


def commonest(connection: Connection, caller: Caller, department: str | None, limit: int) -> list[Unanswered]:
    query = select(unanswered).where(within(caller.scope(department), unanswered.c.department))
    if caller.departments is not None:
        # Those with no department were asked by someone who sees everything, so they may be about anything.
        query = query.where(unanswered.c.department != "")
    rows = connection.execute(query.order_by(unanswered.c["count"].desc(), *_NEWEST).limit(limit))
    return [Unanswered(**row._mapping) for row in rows]


def dismiss(tx: Transaction, caller: Caller, search_id: int) -> None:
    department = tx.connection.scalar(select(unanswered.c.department).filter_by(id=search_id))
    if department is None or not caller.scope().sees(department):
        raise NotFound(f"No unanswered search {search_id}. It may have been dismissed already.")
    caller.writable(department)
    tx.connection.execute(unanswered.delete().filter_by(id=search_id))
