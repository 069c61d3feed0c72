"""Tasks as they are stored and indexed: starting them, reading them, and what a reader is not shown.

A task keeps its brief, the refs that it drew on and the gate's findings. Their sources can be restricted later, and a
caller may see the task's department but not all of its bases, so `Reader` leaves out what is not in scope today.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from legajo.brief.page import Brief, BriefItem, restored, stored, without
from legajo.core.access import Scope
from legajo.core.records import Record, Ref, ref_of
from legajo.core.text import one_line, shorten
from legajo.documents import catalogue
from legajo.gate.verdict import Finding
from legajo.memory import notes
from legajo.memory.common import row_by_id
from legajo.memory.kinds import KINDS
from legajo.search.feed import Item, Passage, Source, answer_link, opening_digest
from legajo.storage.tables import attempts, documents, tasks
from legajo.storage.tables import bases as bases_table
from legajo.storage.transaction import AnyRow, Transaction, batches, within

Status = Literal["open", "succeeded", "failed"]
SUCCESS_EVENT, FAILURE_EVENT, REJECTION_EVENT = "task_completed", "task_failed", "gate_rejection"

_CONSULTED = "consulted"
"""In a stored finding that may quote a document, the ids of the bases that the gate could read."""
_QUOTING_CHECKS = frozenset({"references", "quotations", "figures", "support", "jurisdiction", "case law", "judge"})
_MAX_QUOTED_CHARS = 160

_STATUSES: dict[bool | None, Status] = {None: "open", True: "succeeded", False: "failed"}

MAX_INDEXED_CHARS = 6000


class Attempt(Record):
    number: int
    output: str
    used: list[str] | None
    """The refs that the agent said it drew on, if it said."""
    score: float | None
    passed: bool | None
    """Like `score`, None for work done elsewhere, which never met the gate."""
    findings: list[Finding]
    at: datetime
    seconds: float
    model: str | None
    input_tokens: int
    output_tokens: int
    cost: float


class TaskRecord(Record):
    id: int
    uuid: str
    ref: str
    department: str
    description: str
    about: str | None = None
    agent: str
    author: str
    key: str | None
    holdout: bool
    """It was drawn to go without memory, so that memory's effect can be measured."""
    status: Status
    brief: Brief | None = None
    bases: list[str] | None
    playbook: str | None
    playbook_version: int | None
    started_at: datetime
    finished_at: datetime | None
    success: bool | None
    first_try: bool | None
    reviewed: bool = True
    """False while only the agent that did the work has said how it went."""
    interrupted: bool = False
    """It failed through an outage or a crash."""
    resolution: str | None
    seconds: float | None
    """Until its last attempt or, with none, its outcome. None for a recorded task that gave no duration."""
    credited: list[str]
    """The memories and documents that answer for its outcome, besides the playbook."""
    attempt_count: int
    rejections: int
    input_tokens: int
    output_tokens: int
    cost: float
    attempts: list[Attempt] = []
    recorded: bool = False
    """It was done elsewhere and brought in finished."""
    version: int = 1
    """It rises each time that its outcome is given or corrected."""


Values = dict[str, Any]


def marked(findings: Sequence[Values], base_ids: Collection[int]) -> list[Values]:
    """Return findings as they are stored: each that may quote a document says which bases it may be of."""
    consulted = {_CONSULTED: sorted(base_ids)}
    return [each | consulted if each["check"] in _QUOTING_CHECKS else each for each in findings]


def message_for_memory(finding: Values) -> str:
    """Return what an event may say of a stored finding. Memory is read by callers and agents with fewer bases."""
    return _unquoted(finding) if finding.get(_CONSULTED) else str(finding["message"])


def _unquoted(finding: Values) -> str:
    words = shorten(one_line(finding.get("text", "")), _MAX_QUOTED_CHARS)
    what = "could not check" if finding["severity"] == "not checked" else "found fault with"
    return f'The check "{finding["check"]}" {what} {f"«{words}»" if words else "the output"}.'


class Reader:
    """Narrows stored rows to what one scope sees. Make one for each read: it remembers the bases."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self._connection, self._scope = connection, scope

    def task(self, row: Mapping[Any, Any]) -> Values:
        """Return a row of `tasks`, which may lack its brief."""
        task = dict(row)
        if self._scope == Scope():
            return task
        if task["bases"] is not None:
            task["bases"] = [name for name in task["bases"] if name.strip().lower() in self._bases.values()]
        seen = self._seen([*task["credited"], *(task["rules"] or ())])
        task["rules"] = task["rules"] and [ref for ref in task["rules"] if ref in seen]
        task["credited"] = {ref: helped for ref, helped in task["credited"].items() if ref in seen}
        if task.get("brief"):
            task["brief"] = stored(self._brief(restored(task["brief"]), task["created_at"]))
        return task

    def attempt(self, row: Mapping[Any, Any]) -> Values:
        """Return a row of `attempts`."""
        attempt = dict(row)
        if self._scope == Scope():
            return attempt
        if attempt["used"]:
            seen = self._seen(attempt["used"])
            attempt["used"] = [ref for ref in attempt["used"] if ref in seen]
        attempt["findings"] = [self._finding(finding) for finding in attempt["findings"]]
        return attempt

    def _brief(self, brief: Brief, at: datetime) -> Brief:
        named = [item.ref for item in brief.items]
        named += [ref for each in brief.left_out for ref in (each.ref, each.by) if ref]
        seen = self._seen(named, at)
        return without(brief, lambda item: item.ref not in seen)

    def _finding(self, finding: Values) -> Values:
        if finding.get("check") not in _QUOTING_CHECKS:
            return finding
        # One of format 1 does not say where it looked.
        allowed = set(finding[_CONSULTED]) <= self._bases.keys() if _CONSULTED in finding else self._scope.bases is None
        if allowed:
            return finding
        return finding | {"message": f"{_unquoted(finding)} Its reason may quote another base.", "suggestion": None}

    @cached_property
    def _bases(self) -> dict[int, str]:
        return {row.id: row.name for row in catalogue.visible(self._connection, self._scope)}

    def _seen(self, named: Iterable[str], at: datetime | None = None) -> set[str]:
        """Return the refs that name something in scope. What is gone may have been moved, so it is not among them.

        With `at`, it must be the same thing that the ref named then: a name can be used again.
        """
        by_kind: dict[str, list[Ref]] = {}
        for ref in map(Ref.parse, named):
            by_kind.setdefault(ref.kind, []).append(ref)
        return {
            ref_of(kind, name)
            for kind, own in by_kind.items()
            for batch in batches(own)
            for name in self._names(kind, batch, at)
        }

    def _names(self, kind: str, wanted: Sequence[Ref], at: datetime | None) -> Iterable[str | int]:
        names = [str(ref.name) for ref in wanted]
        if kind == "document":
            paths = [name.partition("/")[2] for name in names]
            query = select(bases_table.c.name + "/" + documents.c.path).join_from(documents, bases_table)
            query = query.where(documents.c.base_id.in_(list(self._bases)), documents.c.path.in_(paths))
            return self._connection.scalars(query if at is None else query.where(documents.c.created_at <= at))
        if kind not in KINDS and kind != "task":
            return []
        table, named_by = (KINDS[kind].table, KINDS[kind].named_by) if kind in KINDS else (tasks, "id")
        column = table.c[named_by]
        asked = [ref.id for ref in wanted if ref.id is not None] if named_by == "id" else names
        conditions = [within(self._scope, table.c.department), column.in_(asked)]
        if kind == "note":
            conditions.append(notes.is_seen(self._scope, since=at))
        return self._connection.scalars(select(column).where(*conditions))


class StoredTask(NamedTuple):
    """A task as the write side needs it. The table says what each field means."""

    id: int
    department: str
    description: str
    about: str | None
    holdout: bool
    bases: list[str] | None
    brief: dict[str, Any] | None
    playbook: str | None
    playbook_version: int | None
    playbook_stated: bool
    started_at: datetime
    finished_at: datetime | None
    success: bool | None
    first_try: bool | None
    reviewed: bool
    interrupted: bool
    resolution: str | None
    seconds: float | None
    credited: dict[str, bool]
    outcome_event: int | None
    failure_events: list[int]
    attempt_count: int
    rejections: int
    input_tokens: int
    output_tokens: int
    cost: float
    cost_stated: bool
    recorded: bool
    rules: list[str] | None
    version: int

    @property
    def ref(self) -> str:
        return ref_of("task", self.id)

    @property
    def shown(self) -> list[BriefItem]:
        """The items of its brief."""
        return restored(self.brief).items if self.brief else []


def start(tx: Transaction, brief: Brief | None, **values: Any) -> int:
    """Store a new task, and return its id. A playbook that may not fit it is not taken as followed."""
    items = brief.items if brief else []
    shown = next((item for item in items if item.kind == "playbook" and not item.doubtful), None)
    task_id = tx.insert(
        tasks,
        brief=brief and stored(brief),
        playbook=shown and shown.ref,
        playbook_version=shown and shown.version,
        **values,
    )
    # The brief stays out of history, so that forgetting a memory has one copy to scrub.
    tx.record("task", task_id, "started", None, values)
    return task_id


def load(connection: Connection, scope: Scope, task_id: int) -> StoredTask:
    """Return a task that the scope sees. Raises `NotFound`."""
    found = row_by_id(connection, scope, "task", tasks, task_id)._mapping
    return StoredTask(*(found[name] for name in StoredTask._fields))


def attempts_of(connection: Connection, task_id: int) -> list[Attempt]:
    own = select(attempts).where(attempts.c.task_id == task_id).order_by(attempts.c.number)
    return [Attempt(**attempt._mapping) for attempt in connection.execute(own)]


def get(connection: Connection, scope: Scope, task_id: int) -> TaskRecord:
    """Return a task with its brief and attempts, less what they hold of things that the scope does not see."""
    found, reader = row_by_id(connection, scope, "task", tasks, task_id), Reader(connection, scope)
    own = select(attempts).where(attempts.c.task_id == task_id).order_by(attempts.c.number)
    tried = connection.execute(own).all() if found.attempt_count else []
    ungated = {"score": None, "passed": None} if found.recorded else {}
    return _task(found, reader, attempts=[reader.attempt(attempt._mapping) | ungated for attempt in tried])


def has_status(status: Status) -> ColumnElement[bool]:
    return tasks.c.success.is_(next(success for success, name in _STATUSES.items() if name == status))


def newest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[TaskRecord]:
    """Return the newest tasks, without their briefs and attempts."""
    columns = (column for column in tasks.c if column is not tasks.c.brief)
    query = select(*columns).where(within(scope, tasks.c.department), *conditions)
    ordered = query.order_by(tasks.c.started_at.desc(), tasks.c.id.desc()).limit(limit).offset(offset)
    reader = Reader(connection, scope)
    return [_task(found, reader) for found in connection.execute(ordered).all()]


def _task(found: AnyRow, reader: Reader, **parts: Any) -> TaskRecord:
    task = reader.task(found._mapping)
    if task.get("brief"):
        task["brief"] = restored(task["brief"])
    derived = {"ref": ref_of("task", found.id), "status": _STATUSES[found.success], "credited": list(task["credited"])}
    return TaskRecord.model_validate(task | derived | parts)


def _tasks(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    columns = select(tasks.c.id, tasks.c.department, tasks.c.description, tasks.c.finished_at)
    columns = columns.add_columns(tasks.c.success, tasks.c.credited, tasks.c.brief)
    for row in connection.execute(columns.where(tasks.c.id.in_(ids), tasks.c.success.is_not(None))):
        passage = Passage(shorten(row.description, MAX_INDEXED_CHARS), links=_helped_by(row) if row.success else ())
        yield Item(row.id, ref_of("task", row.id), row.department, [passage], at=row.finished_at)


def _helped_by(task: AnyRow) -> tuple[str, ...]:
    """Links to what a task used: to the passages of a document that its brief had, and else to the whole item."""
    shown = [item for item in (task.brief or {}).get("items", ()) if item["kind"] == "document"]
    links = []
    for ref in (ref for ref, helped in task.credited.items() if helped):
        openings = [opening_digest(item.get("text", "")) for item in shown if item["ref"] == ref]
        links += [answer_link(ref, opening) for opening in ["", *openings]]
    return tuple(links)


SOURCES: dict[str, Source] = {"task": _tasks}
