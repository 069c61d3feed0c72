"""The procedural layer: named steps, in versions that each keep their own record."""

import difflib
from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select

from legajo.access import Caller, Scope
from legajo.errors import Forbidden, InvalidInput, NotFound
from legajo.memory.common import MemoryRecord, row_by_id
from legajo.records import Record
from legajo.storage.queries import AnyRow, within
from legajo.storage.tables.core import history
from legajo.storage.tables.memory import playbook_versions, playbooks
from legajo.storage.transaction import Transaction
from legajo.text import one_line

Standing = Literal["current", "challenger", "retired"]
REVIEW_AFTER_USES = 5
REVIEW_UNDER_RATE = 0.6
UNUSED = "Nobody has used it for a long time. Check that it still holds."


class PlaybookVersion(Record):
    version: int
    description: str
    steps: list[str]
    standing: Standing
    successes: int
    failures: int
    failures_in_a_row: int
    contest_successes: int = 0
    """Like `contest_failures`, its record in the latest contest that it took part in."""
    contest_failures: int = 0
    sources: list[str] = []
    """For a revision, the refs of the failures that it was written from."""
    last_used: datetime | None
    author: str
    created_at: datetime


class Playbook(MemoryRecord):
    """The steps and the record are those of the current version."""

    name: str
    description: str
    steps: list[str]
    version: int
    challenger: int | None
    """The version that is competing with the current one, if any."""
    successes: int
    failures: int
    last_used: datetime | None
    draft: bool
    needs_review: bool
    flag: str | None
    pinned: bool
    versions: list[PlaybookVersion]

    def at_version(self, version: int) -> PlaybookVersion:
        for candidate in self.versions:
            if candidate.version == version:
                return candidate
        raise NotFound(f"{self.ref} has no version {version}. Its versions go from 1 to {len(self.versions)}.")

    def to_markdown(self) -> str:
        record = "draft" if self.draft else f"{self.successes} successes, {self.failures} failures"
        facts = f"Department: {self.department or 'everyone'} · version {self.version} · {record}"
        return "\n\n".join(filter(None, [f"# {self.name}", self.description, numbered(self.steps), facts])) + "\n"


def numbered(steps: list[str]) -> str:
    return "\n".join(f"{number}. " + step.replace("\n", "\n   ") for number, step in enumerate(steps, 1))


def playbook_key(department: str, name: str) -> str:
    """What follows `playbook:` in its ref."""
    return f"{department}/{one_line(name).lower().replace('/', '-')}".removeprefix("/")


def save(tx: Transaction, caller: Caller, name: str, description: str, steps: list[str], department: str) -> None:
    """New steps become the current version. The same steps keep their version and its record."""
    key = playbook_key(department, name)
    found = ranked(tx.connection, Scope(), playbooks.c.key == key)
    if not found:
        playbook_id = tx.insert(playbooks, name=one_line(name), key=key, department=department, version=1)
        add_version(tx, playbook_id, 1, description, steps, "current")
    elif (playbook := found[0]).steps == steps:
        change_version(tx, playbook, playbook.version, "described", description=description)
    elif playbook.pinned and caller.role != "admin":
        raise Forbidden(f"{playbook.ref} is pinned. Only an admin can change its steps, or unpin it.")
    else:
        version = len(playbook.versions) + 1
        add_version(tx, playbook.id, version, description, steps, "current")
        make_current(tx, playbook, version, "replaced")


def add_version(
    tx: Transaction,
    playbook_id: int,
    version: int,
    description: str,
    steps: list[str],
    standing: Standing,
    **more: Any,
) -> None:
    values = {"version": version, "description": description, "steps": steps, "standing": standing, **more}
    tx.connection.execute(
        playbook_versions.insert().values(playbook_id=playbook_id, author=tx.author, created_at=tx.now, **values)
    )
    tx.record("playbook", playbook_id, "created" if version == 1 else "revised", None, values)


def challenge(tx: Transaction, playbook: Playbook, steps: list[str], sources: list[str]) -> int:
    """Start a contest between new steps and the current ones, and return the challenger's version."""
    version = len(playbook.versions) + 1
    change_version(tx, playbook, playbook.version, "challenged", contest_successes=0, contest_failures=0)
    add_version(tx, playbook.id, version, playbook.description, steps, "challenger", sources=sources)
    mark(tx, playbook, "unflagged", flag=None)
    return version


def make_current(tx: Transaction, playbook: Playbook, version: int, action: str) -> None:
    """Put one version in use and retire the others, which keep their records."""
    own = playbook_versions.update().where(playbook_versions.c.playbook_id == playbook.id)
    tx.connection.execute(own.values(standing="retired"))
    chosen = own.where(playbook_versions.c.version == version)
    tx.connection.execute(chosen.values(standing="current", failures_in_a_row=0))
    tx.connection.execute(playbooks.update().where(playbooks.c.id == playbook.id).values(version=version, flag=None))
    tx.record("playbook", playbook.id, action, {"version": playbook.version}, {"version": version})


def previous_version(connection: Connection, playbook: Playbook) -> int | None:
    """The version that the current one took over from, other than by a roll back."""
    taking_over = select(history.c.before["version"].as_integer()).where(
        history.c.kind == "playbook",
        history.c.item_id == playbook.id,
        history.c.action != "rolled back",
        history.c.after["version"].as_integer() == playbook.version,
        history.c.before["version"].as_integer() != playbook.version,
    )
    return connection.scalar(taking_over.order_by(history.c.id.desc()).limit(1))


def mark(tx: Transaction, playbook: Playbook, action: str, **values: Any) -> None:
    """Change what belongs to the playbook and not to a version: its flag, or its pin."""
    row = row_by_id(tx.connection, Scope(), "playbook", playbooks, playbook.id)
    tx.update("playbook", playbooks, row, action, **values)


def change_version(tx: Transaction, playbook: Playbook, version: int, action: str, **values: Any) -> None:
    before = {name: playbook.at_version(version)[name] for name in values}
    if before != values:
        this = (playbook_versions.c.playbook_id == playbook.id, playbook_versions.c.version == version)
        tx.connection.execute(playbook_versions.update().where(*this).values(values))
        tx.record("playbook", playbook.id, action, {"version": version, **before}, {"version": version, **values})


def record_outcome(tx: Transaction, playbook: Playbook, success: bool, version: int | None = None) -> None:
    """`playbook` must have been read inside `tx`, so that no other outcome is overwritten."""
    used = playbook.at_version(playbook.version if version is None else version)
    counted = ["successes" if success else "failures"]
    if playbook.challenger is not None and used.standing != "retired":
        counted.append(f"contest_{counted[0]}")
    counts = {name: used[name] + 1 for name in counted}
    counts["failures_in_a_row"] = 0 if success else used.failures_in_a_row + 1
    change_version(tx, playbook, used.version, "succeeded" if success else "failed", last_used=tx.now, **counts)
    if playbook.flag == UNUSED:
        mark(tx, playbook, "unflagged", flag=None)


def reread(tx: Transaction, playbook: Playbook) -> Playbook:
    return ranked(tx.connection, Scope(), playbooks.c.id == playbook.id)[0]


def find(connection: Connection, scope: Scope, name: str, department: str | None = None) -> Playbook:
    """By its name, its ref or `department/name`. With a `department`, the one nearest to it."""
    wanted = one_line(name).lower().removeprefix("playbook:")
    rows = connection.execute(select(playbooks).where(within(scope, playbooks.c.department))).all()
    named = [row for row in rows if row.key == playbook_key(row.department, wanted)]
    if department is not None:
        named = sorted(named, key=lambda row: len(row.department))[-1:]
    exact = [row for row in rows if row.key == wanted]
    matches = exact if name.startswith("playbook:") else named or exact
    if not matches:
        nearest = difflib.get_close_matches(wanted, [row.key for row in rows], n=5, cutoff=0)
        raise NotFound(f'No playbook "{name}". ' + (f"Nearest: {', '.join(nearest)}." if rows else "There are none."))
    if len(matches) > 1:
        refs = ", ".join(f"playbook:{row.key}" for row in matches)
        raise InvalidInput(f'"{name}" is in several departments. Give the department, or one of: {refs}.')
    return ranked(connection, scope, playbooks.c.id == matches[0].id)[0]


def ranked(connection: Connection, scope: Scope, *conditions: ColumnElement[bool]) -> list[Playbook]:
    """Best first, by successes minus failures."""
    chosen = (within(scope, playbooks.c.department), *conditions)
    rows = connection.execute(select(playbooks).where(*chosen)).all()
    versions = defaultdict(list)
    for row in connection.execute(
        select(playbook_versions).join(playbooks).where(*chosen).order_by(playbook_versions.c.version)
    ):
        versions[row.playbook_id].append(PlaybookVersion(**row._mapping))
    found = [_playbook(row, versions[row.id]) for row in rows if versions[row.id]]
    return sorted(found, key=lambda playbook: (playbook.failures - playbook.successes, playbook.ref))


def _playbook(row: AnyRow, versions: list[PlaybookVersion]) -> Playbook:
    current = versions[row.version - 1]
    uses = current.successes + current.failures
    return Playbook(
        ref=f"playbook:{row.key}",
        challenger=next((version.version for version in versions if version.standing == "challenger"), None),
        draft=uses == 0,
        needs_review=bool(row.flag) or (uses >= REVIEW_AFTER_USES and current.successes < REVIEW_UNDER_RATE * uses),
        versions=versions,
        **current.model_dump(include={"description", "steps", "successes", "failures", "last_used"}),
        **row._mapping,
    )
