"""Lessons and decisions in a brief."""

from sqlalchemy import ColumnElement, select

from legajo.memory import decisions
from legajo.memory.common import holds
from legajo.memory.decisions import Decision
from legajo.memory.lessons import ACTIVE_FROM
from legajo.storage.queries import AnyRow, within
from legajo.storage.tables import memory as tables
from legajo.tasks.brief import parts
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, attribution, ids_in
from legajo.tasks.brief.records import BriefItem
from legajo.text import shorten

SEARCHED = 12
LEAST_FIT_OF_A_LESSON, LEAST_FIT_OF_A_DECISION = 0.22, 0.27
MOST_LESSONS, MOST_DECISIONS = 5, 3
SURE_FROM = 0.7
MAX_PART_CHARS = 600


def lessons(recall: Recall) -> list[Candidate]:
    """Those about the task; then the well proven, or all while there are few, as they may hold for any task."""
    worth = recall.fitting(recall.search("lesson", SEARCHED, parts.topics(recall.task)), LEAST_FIT_OF_A_LESSON)
    related = _active(recall, tables.lessons.c.id.in_(ids_in(worth)), limit=len(worth)) if worth else []
    related.sort(key=lambda row: -worth[f"lesson:{row.id}"] * (1 + row.confidence))
    general = _active(recall, limit=MOST_LESSONS + 1)
    if len(general) > MOST_LESSONS:
        general = [row for row in general if row.confidence >= SURE_FROM]
    return [
        Candidate(_lesson(recall, row), first + rank)
        for first, rows in ((0.5, related), (5.5, general))
        for rank, row in enumerate(rows[:MOST_LESSONS])
    ]


def related_decisions(recall: Recall) -> list[Candidate]:
    worth = recall.fitting(recall.search("decision", SEARCHED, parts.topics(recall.task)), LEAST_FIT_OF_A_DECISION)
    if not worth:
        return []
    table = tables.decisions
    with recall.reading() as connection:
        found = decisions.newest(connection, recall.scope, table.c.id.in_(ids_in(worth)), holds(table, recall.now))
    found.sort(key=lambda decision: -worth[decision.ref])
    return [Candidate(_decision(recall, each), 0.7 + 2 * rank) for rank, each in enumerate(found[:MOST_DECISIONS])]


def _active(recall: Recall, *conditions: ColumnElement[bool], limit: int) -> list[AnyRow]:
    """Rows alone: a lesson's evidence can be long, and a brief shows none of it."""
    table = tables.lessons
    active = (table.c.confidence >= ACTIVE_FROM, ~table.c.proposed, holds(table, recall.now))
    query = select(table).where(within(recall.scope, table.c.department), *active, *conditions)
    with recall.reading() as connection:
        return list(connection.execute(query.order_by(table.c.confidence.desc(), table.c.id).limit(limit)))


def _lesson(recall: Recall, row: AnyRow) -> BriefItem:
    advice = shorten(row.lesson, 2 * MAX_PART_CHARS)
    text, source = recall.say("confidence", advice, row.confidence), attribution(row.author, row.updated_at)
    return BriefItem(ref=f"lesson:{row.id}", kind="lesson", text=text, source=source, advice=advice)


def _decision(recall: Recall, decision: Decision) -> BriefItem:
    advice = shorten(decision.decision, MAX_PART_CHARS)
    parts = {"outcome": decision.actual_outcome, "context": decision.context, "reasoning": decision.reasoning}
    lines = [advice, *(recall.say(name, shorten(text, MAX_PART_CHARS)) for name, text in parts.items() if text)]
    source = attribution(decision.author, decision.created_at)
    return BriefItem(ref=decision.ref, kind="decision", text="\n".join(lines), source=source, advice=advice)
