"""What an output drew on: the memories and the playbook that answer for its outcome."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from legajo.access import Scope, lineage
from legajo.errors import InvalidInput, NotFound
from legajo.learning import credit
from legajo.memory import playbooks, refs
from legajo.notices import notify
from legajo.storage.queries import AnyRow
from legajo.tasks import store
from legajo.tasks.records import Attempt

Followed = tuple[str, int] | tuple[None, None]
"""A playbook's ref and version."""


def known(connection: Connection, task: AnyRow, used: Sequence[str]) -> list[str] | None:
    """Each ref in its one spelling. A mistyped one is not worth losing the work for, so it only brings a notice.

    When none is left, nothing is known: that is not the same as an empty `used`, which says that none was used.
    """
    shown, scope = {item["ref"] for item in _items(task)}, Scope(lineage(task.department))
    found = []
    for ref in (given.strip().strip("[]") for given in used):
        kind, _, name = ref.partition(":")
        try:
            if ref in shown:
                found.append(ref)
            elif kind == "task" and name.isdecimal() and len(name) < 10:
                found.append(f"task:{store.row(connection, scope, int(name)).id}")
            elif kind != "document":
                found.append(refs.locate(connection, scope, ref).ref)
        except (InvalidInput, NotFound):
            notify("A ref in `used` names no memory that the task can see, and was left out. Copy refs from the brief.")
    return list(dict.fromkeys(found)) if found or not used else None


def memories(task: AnyRow, tried: Sequence[Attempt], used: list[str] | None, success: bool) -> dict[str, bool]:
    """Whether each helped. What backed a first attempt that had to be dropped misled, however the task ended."""
    if used is None:
        used = _behind(task, tried[-1]) if tried else list(task.credited)
    dropped = _behind(task, tried[0]) if tried and tried[0].output != tried[-1].output else []
    outcomes = dict.fromkeys(dropped, False) | dict.fromkeys(used, success)
    return {ref: helped for ref, helped in outcomes.items() if not ref.startswith(("playbook:", "document:"))}


def playbook(connection: Connection, task: AnyRow, named: str | None, used: list[str] | None) -> Followed:
    """The one in the brief, unless another is `named` or `used`. An empty name or an empty `used` says none."""
    if named is None and used is not None:
        others = [ref for ref in used if ref.startswith("playbook:")]
        named = others[0] if others and task.playbook not in others else None if used else ""
    if named is None:
        return task.playbook, task.playbook_version
    if not named.strip():
        return None, None
    found = playbooks.find(connection, Scope(lineage(task.department)), named, task.department)
    shown = next((item["version"] for item in _items(task) if item["ref"] == found.ref), found.version)
    return found.ref, task.playbook_version if found.ref == task.playbook else shown


def _behind(task: AnyRow, attempt: Attempt) -> list[str]:
    if attempt.used is not None:
        return attempt.used
    return credit.repeated_by(attempt.output, {item["ref"]: item["advice"] for item in _items(task)}, task.description)


def _items(task: AnyRow) -> list[dict[str, Any]]:
    return list(task.brief["items"]) if task.brief else []
