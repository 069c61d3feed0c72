"""The events that a task logs when something unexpected happens, and their resolutions."""

from sqlalchemy import select

from legajo.learning import PASSED_LATER
from legajo.memory import events
from legajo.storage.queries import AnyRow
from legajo.storage.tables.memory import events as table
from legajo.storage.tables.tasks import tasks
from legajo.storage.transaction import Transaction
from legajo.text import one_line, shorten

SIGNIFICANCE = 8
MAX_TASK_CHARS = 300


def links(task_id: int, playbook: str | None) -> list[str]:
    return [f"task:{task_id}", *filter(None, [playbook])]


def log(tx: Transaction, task: AnyRow, event_type: str, what: str) -> int:
    """The event names the task, so that tasks like it find the failure."""
    description = f"{what}\n({shorten(one_line(task.description), MAX_TASK_CHARS)})"
    related = links(task.id, task.playbook)
    event_id = events.log(tx, event_type, task.department, description, SIGNIFICANCE, {}, failure=True, links=related)
    tx.connection.execute(
        tasks.update().where(tasks.c.id == task.id), {"failure_events": [*task.failure_events, event_id]}
    )
    return event_id


def resolve(tx: Transaction, task: AnyRow, resolution: str) -> None:
    """A resolution that was given replaces an automatic one, or the task's earlier one, and no other."""
    if not task.failure_events:
        return
    own = select(table.c.id, table.c.resolution).where(table.c.id.in_(task.failure_events))
    given = not resolution.startswith(PASSED_LATER)
    for event in tx.connection.execute(own).all():
        had = event.resolution
        if had is None or (given and (had.startswith(PASSED_LATER) or had == task.resolution)):
            events.resolve(tx, event.id, resolution)


def relink(tx: Transaction, task: AnyRow, playbook: str | None) -> None:
    """Point the task's events at the playbook that was really followed."""
    ids = [*task.failure_events, *filter(None, [task.outcome_event])]
    for event in tx.connection.execute(select(table).where(table.c.id.in_(ids))).all():
        tx.update("event", table, event, "relinked", links=links(task.id, playbook))
