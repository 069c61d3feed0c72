"""A task's outcome: its event, and the credit that follows from it."""

from datetime import datetime
from typing import Any

from sqlalchemy import select

from legajo.access import Scope
from legajo.learning import contest, credit
from legajo.memory import events, playbooks
from legajo.storage.queries import AnyRow
from legajo.storage.tables import memory as tables
from legajo.storage.tables.tasks import attempts, tasks
from legajo.storage.transaction import Transaction
from legajo.tasks import backing, failures, store
from legajo.tasks.attempts import confirm_findings
from legajo.tasks.records import FAILURE_EVENT, SUCCESS_EVENT
from legajo.text import shorten

# A success is routine, and is pruned in time. A failure stays, but under the 7 from which every brief would show it.
SIGNIFICANCE = {True: 3, False: 6}
MAX_EVENT_CHARS = 2000


def finish(
    tx: Transaction,
    task: AnyRow,
    success: bool,
    resolution: str | None,
    *,
    used: list[str] | None = None,
    playbook: str | None = None,
    at: datetime | None = None,
) -> None:
    """Record the outcome. Said again it changes nothing; said otherwise, it takes the place of the earlier one."""
    at, repeated = at or tx.now, task.success == success
    if used is not None:
        last = (attempts.c.task_id == task.id, attempts.c.number == task.attempt_count)
        tx.connection.execute(attempts.update().where(*last).values(used=used))
    tried = store.attempts_of(tx.connection, task.id)
    if used is None and tried and task.success is None:
        used = tried[-1].used
    followed = (None, None) if task.holdout else backing.playbook(tx.connection, task, playbook, used)
    credited = {} if task.holdout else backing.memories(task, tried, used, success)
    _credit(tx, task, success, followed, credited)

    # Refs stay out of the task's history: what is forgotten must not be named there.
    drawn_on = {"playbook": followed[0], "playbook_version": followed[1], "credited": credited}
    tx.connection.execute(tasks.update().where(tasks.c.id == task.id), drawn_on)
    values: dict[str, Any] = {"resolution": resolution or (task.resolution if repeated else None)}
    if repeated:
        event_id = task.outcome_event
    else:
        event_id = _log(tx, task, success, followed[0], at)
        worked_until = tried[-1].at if tried else task.finished_at or at
        values |= {
            "success": success,
            "first_try": success and task.attempt_count <= 1 and not task.rejections,
            "finished_at": at,
            "seconds": max((worked_until - task.started_at).total_seconds(), 0),
            "outcome_event": event_id,
        }
    if resolution:
        failures.resolve(tx, task, resolution)
        if not success and _event(tx, event_id):
            events.resolve(tx, event_id, resolution)
    if not success:
        confirm_findings(tx, task, tried)
    tx.update("task", tasks, task, "finished" if task.success is None else "corrected", **values)


def _credit(
    tx: Transaction, task: AnyRow, success: bool, followed: backing.Followed, credited: dict[str, bool]
) -> None:
    if credited != task.credited:
        if task.credited:
            credit.withdraw(tx.connection, task.id, task.credited)
        credit.give(tx.connection, task.id, credited)
    ref, version = followed
    if (task.success, task.playbook, task.playbook_version) != (success, ref, version):
        if task.success is not None and (earlier := _playbook(tx, task.playbook)):
            contest.retract(tx, earlier, task.success, task.playbook_version, task.finished_at)
        if now := _playbook(tx, ref):
            contest.record(tx, now, success, version)
    if ref != task.playbook:
        failures.relink(tx, task, ref)


def _log(tx: Transaction, task: AnyRow, success: bool, playbook: str | None, at: datetime) -> int:
    kind, description = SUCCESS_EVENT if success else FAILURE_EVENT, shorten(task.description, MAX_EVENT_CHARS)
    links = failures.links(task.id, playbook)
    event_id = events.log(
        tx, kind, task.department, description, SIGNIFICANCE[success], {}, at=at, failure=not success, links=links
    )
    if earlier := _event(tx, task.outcome_event):
        tx.update("event", tables.events, earlier, "superseded", superseded_by=f"event:{event_id}")
    return event_id


def _event(tx: Transaction, event_id: int | None) -> AnyRow | None:
    if event_id is None:
        return None
    return tx.connection.execute(select(tables.events).where(tables.events.c.id == event_id)).first()


def _playbook(tx: Transaction, ref: str | None) -> playbooks.Playbook | None:
    if ref is None:
        return None
    named = tables.playbooks.c.key == ref.removeprefix("playbook:")
    return next(iter(playbooks.ranked(tx.connection, Scope(), named)), None)
