"""Starting tasks and reading them."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from legajo.access import Scope
from legajo.memory.common import row_by_id
from legajo.storage.queries import AnyRow, within
from legajo.storage.tables.tasks import attempts, tasks
from legajo.storage.transaction import Transaction
from legajo.tasks.brief.page import Page
from legajo.tasks.brief.records import Brief, BriefItem
from legajo.tasks.records import Attempt, Status, TaskRecord
from legajo.text import estimate_tokens

_STATUSES: dict[bool | None, Status] = {None: "open", True: "succeeded", False: "failed"}


def start(tx: Transaction, brief: Brief | None, **values: Any) -> int:
    """The brief stays out of history, so that forgetting a memory has one copy to scrub."""
    shown = next((item for item in brief.items if item.kind == "playbook"), None) if brief else None
    task_id = tx.insert(
        tasks,
        brief=brief and brief.model_dump(mode="json"),
        playbook=shown and shown.ref,
        playbook_version=shown and shown.version,
        **values,
    )
    tx.record("task", task_id, "started", None, values)
    return task_id


def row(connection: Connection, scope: Scope, task_id: int) -> AnyRow:
    return row_by_id(connection, scope, "task", tasks, task_id)


def with_key(connection: Connection, department: str, key: str | None) -> int | None:
    if key is None:
        return None
    keyed = select(tasks.c.id).where(tasks.c.department == department, tasks.c.key == key)
    task_id: int | None = connection.scalar(keyed)
    return task_id


def attempts_of(connection: Connection, task_id: int) -> list[Attempt]:
    own = select(attempts).where(attempts.c.task_id == task_id).order_by(attempts.c.number)
    return [Attempt(**attempt._mapping) for attempt in connection.execute(own)]


def get(connection: Connection, scope: Scope, task_id: int) -> TaskRecord:
    found = row(connection, scope, task_id)
    brief = found.brief and Brief(**found.brief)
    if brief and (bases := scope.bases) is not None:
        brief = without(brief, lambda item: item.kind == "document" and _base_of(item.ref) not in bases)
    return _task(found, brief=brief, attempts=attempts_of(connection, task_id) if found.attempt_count else [])


def has_status(status: Status) -> ColumnElement[bool]:
    return tasks.c.success.is_(next(success for success, name in _STATUSES.items() if name == status))


def newest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[TaskRecord]:
    """Without their briefs and attempts."""
    columns = (column for column in tasks.c if column is not tasks.c.brief)
    query = select(*columns).where(within(scope, tasks.c.department), *conditions)
    ordered = query.order_by(tasks.c.started_at.desc(), tasks.c.id.desc()).limit(limit).offset(offset)
    return [_task(found) for found in connection.execute(ordered)]


def without(brief: Brief, unwanted: Callable[[BriefItem], bool]) -> Brief:
    items = [item for item in brief.items if not unwanted(item)]
    if len(items) == len(brief.items):
        return brief
    text = Page(brief.date, brief.department, brief.language).render(items)
    return brief.model_copy(update={"items": items, "text": text, "tokens": estimate_tokens(text)})


def _base_of(ref: str) -> str:
    return ref.removeprefix("document:").partition("/")[0]


def _task(found: AnyRow, **parts: Any) -> TaskRecord:
    derived = {"ref": f"task:{found.id}", "status": _STATUSES[found.success], "credited": list(found.credited)}
    return TaskRecord.model_validate({**found._mapping, **derived, **parts})
