"""Bringing the records of an earlier format up to date. Migrations change the tables; this needs today's code."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from legajo.core.access import Scope
from legajo.core.records import ids_of, kind_of, ref_of
from legajo.core.text import shorten, spelling_key
from legajo.errors import LegajoError
from legajo.learning import AUTHOR, corrections
from legajo.learning.reviews import event_key, meaning_key
from legajo.memory import events, instructions, lessons
from legajo.memory.history import Located, locate, takeover
from legajo.memory.kinds import TABLES
from legajo.storage import tables, tombstones
from legajo.storage.migrations import AWAITS_UPGRADE
from legajo.storage.tables import attempts, bases, facts, forgotten_documents, history, tasks
from legajo.storage.transaction import Transaction, get_fact
from legajo.tasks.outcomes import MAX_EVENT_CHARS, SIGNIFICANCE
from legajo.tasks.store import SUCCESS_EVENT

_MENDED_IN_FORMAT_1 = "A later attempt passed"
_REVIEW_IN_FORMAT_1 = re.compile(r"(decision:(\d{1,9})) (?:turned|did not turn) out as expected")
_FLAGS_IN_FORMAT_1 = {"Inactive": "inactive", "It has had": "unconfirmed", "Nobody": "unused", "It keeps": "failing"}


def finish(connection: Connection) -> None:
    """Upgrade the records, if they await it, in the connection's write transaction."""
    if get_fact(connection, AWAITS_UPGRADE):
        tx = Transaction(connection, AUTHOR, datetime.now(UTC))
        _from_format_1(tx)
        # Format 1 kept the digests of forgotten files' paths and bytes here.
        files = connection.execute(select(bases.c.name, forgotten_documents.c.digest).join(forgotten_documents)).all()
        tombstones.add(tx, (tombstones.Mark(tombstones.file_key(base, digest)) for base, digest in files))
        connection.execute(facts.delete().where(facts.c.name == AWAITS_UPGRADE))


def _from_format_1(tx: Transaction) -> None:
    connection, event, lesson = tx.connection, tables.events.c, tables.lessons.c
    _lessons_and_flags(tx)
    _unfold(tx)
    _date_takeovers(tx)
    _restore_outcomes(tx)
    mended = event.resolution.startswith(_MENDED_IN_FORMAT_1)
    connection.execute(tables.events.update().where(mended).values(settled_by="attempt"))
    # The `remember` tool was the one writer that gave no evidence, and nothing else tells its lessons apart.
    has_evidence = select(tables.lesson_evidence).filter_by(lesson_id=lesson.id).exists()
    connection.execute(tables.lessons.update().where(~has_evidence).values(reviewed=False))
    connection.execute(tasks.update().where(tasks.c.brief.is_(None)).values(recorded=True))
    connection.execute(tasks.update().where(tasks.c.recorded, tasks.c.seconds == 0).values(seconds=None))
    columns = (column for column in tasks.c if column is not tasks.c.brief)
    finished = select(*columns).where(tasks.c.success.is_not(None))
    corrected = select(history.c.item_id).filter_by(kind="task", action="corrected")
    looked_at = set(connection.scalars(corrected))
    for task in connection.execute(finished.order_by(tasks.c.finished_at, tasks.c.id)).all():
        own = select(tables.events).where(event.id.in_([*task.failure_events, task.outcome_event]))
        logged = {row.id: row for row in connection.execute(own)}
        outcome = logged.get(task.outcome_event)
        # Resolving the outcome's event was a second way to correct a task.
        resolution = (outcome and outcome.resolution) or task.resolution
        # Only an agent's own loop and tools named both an agent and its bases.
        by_its_agent = task.bases is not None and task.agent != task.author and task.id not in looked_at
        reviewed = not by_its_agent or resolution != task.resolution
        crashed = any(
            logged[last].event_type in events.INTERRUPTIONS for last in task.failure_events[-1:] if last in logged
        )
        values = {
            "resolution": resolution,
            "reviewed": reviewed,
            "rules": [ref for ref in task.credited if kind_of(ref) == "lesson"],
            "interrupted": crashed and not (task.success or resolution),
        }
        connection.execute(tasks.update().filter_by(id=task.id), values)
        if resolution:
            settled = [row.id for row in logged.values() if row.resolution in (resolution, task.resolution)]
            same = event.id.in_(settled), event.resolution.is_not(None)
            connection.execute(tables.events.update().where(*same).values(settled_by="correction"))
            output = connection.scalar(select(attempts.c.output).filter_by(task_id=task.id, number=task.attempt_count))
            texts = instructions.given_by(resolution, output, solved=task.success and task.recorded)
            # A withdrawn outcome must not leave a lesson, which would outlive it.
            if not (outcome and (outcome.superseded_by or outcome.valid_until)):
                corrections.record(tx, task.id, task.department, texts, reviewed=reviewed, at=task.finished_at)
    for kind, table in (
        ("task", tasks),
        ("event", tables.events),
        ("lesson", tables.lessons),
        ("playbook", tables.playbooks),
    ):
        tx.touch(kind, connection.scalars(select(table.c.id)).all())


def _lessons_and_flags(tx: Transaction) -> None:
    """Format 1 compared lessons without their accents, and knew a flag's cause and a review only by their words."""
    connection, evidence, journal = tx.connection, tables.lesson_evidence, tables.decisions
    wordings = {}
    for row in connection.execute(select(tables.lessons)).all():
        connection.execute(tables.lessons.update().filter_by(id=row.id).values(key=lessons.key_of(row.lesson, None)))
        wordings[row.id] = None if row.superseded_by else row.lesson
    for row in connection.execute(select(evidence).order_by(evidence.c.id)).all():
        review = _REVIEW_IN_FORMAT_1.match(row.text)
        values = {"key": spelling_key(row.text), "decision_id": review and int(review[2])}
        connection.execute(evidence.update().filter_by(id=row.id), values)
        if review and wordings[row.lesson_id]:
            decision = connection.execute(select(journal).filter_by(id=int(review[2]))).first()
            if decision and not (decision.lessons or decision.playbooks):
                connection.execute(journal.update().filter_by(id=decision.id).values(proposal=row.lesson_id, version=1))
    for table in (tables.lessons, tables.playbooks):
        for row in connection.execute(select(table.c.id, table.c.flag).where(table.c.flag.is_not(None))).all():
            review = _REVIEW_IN_FORMAT_1.match(row.flag)
            causes = (cause for opening, cause in _FLAGS_IN_FORMAT_1.items() if row.flag.startswith(opening))
            cause = review[1] if review else next(causes, None)
            connection.execute(table.update().filter_by(id=row.id).values(flag_cause=cause))


def _unfold(tx: Transaction) -> None:
    """Format 1 folded things that differ. Those that today's rule would keep apart hold again."""
    for kind, table in (("event", tables.events), ("lesson", tables.lessons)):
        folded = select(history.c.item_id, history.c.after).filter_by(kind=kind, action="folded")
        heirs = {item_id: after["superseded_by"] for item_id, after in tx.connection.execute(folded)}
        for item_id, heir_ref in sorted(heirs.items()):
            row, heir = (
                tx.connection.execute(select(table).filter_by(id=each)).first()
                for each in (item_id, *ids_of(kind, [heir_ref]))
            )
            if row is None or heir is None or row.superseded_by != heir_ref:
                continue
            if kind == "lesson" and meaning_key(row.lesson) != meaning_key(heir.lesson):
                tx.update(kind, table, row, "reinstated", superseded_by=None)
            elif kind == "event" and event_key(row) != event_key(heir):
                tx.update(kind, table, row, "reinstated", superseded_by=None)
                while heir is not None:  # Its count went on to each later heir.
                    tx.update(kind, table, heir, "repeated", repeats=max(heir.repeats - row.repeats, 1))
                    later = ids_of(kind, [heir.superseded_by or ""]) if heir.superseded_by == heirs.get(heir.id) else []
                    heir = tx.connection.execute(select(table).where(table.c.id.in_(later))).first()


def _date_takeovers(tx: Transaction) -> None:
    """Format 1 had only in history when a memory was superseded. A task's corrected outcome never counted."""
    entries = select(history).filter_by(action="superseded").order_by(history.c.id)
    for entry in tx.connection.execute(entries).all():
        table = TABLES[entry.kind]
        this = table.c.id == entry.item_id, table.c.superseded_by == entry.after["superseded_by"]
        row = tx.connection.execute(select(table).where(*this)).first()
        if row is None or (entry.kind == "event" and row.event_type in events.OUTCOMES):
            continue
        at = entry.at
        with suppress(LegajoError):  # its successor was forgotten
            successor = locate(tx.connection, Scope(), row.superseded_by)
            at = takeover(Located(entry.kind, row), successor, entry.at)
        tx.connection.execute(table.update().where(*this).values(superseded_at=at))
        tx.touch(entry.kind, [row.id])


def _restore_outcomes(tx: Transaction) -> None:
    """Format 1 pruned the events of old successes, and a precedent is withdrawn through its event."""
    pruned = tasks.c.success, tasks.c.outcome_event.not_in(select(tables.events.c.id))
    columns = select(tasks.c.id, tasks.c.department, tasks.c.description, tasks.c.finished_at)
    for task in tx.connection.execute(columns.where(*pruned)).all():
        fields = SUCCESS_EVENT, task.department, shorten(task.description, MAX_EVENT_CHARS), SIGNIFICANCE[True]
        event_id = events.log(tx, *fields, {}, at=task.finished_at, failure=False, links=[ref_of("task", task.id)])
        tx.connection.execute(tasks.update().filter_by(id=task.id).values(outcome_event=event_id))
        tx.record("task", task.id, "relinked", None, {"outcome_event": event_id})
