"""The procedural layer: named steps, in versions that each keep their own record."""

import difflib
from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select

from legajo.core.access import Caller, Scope
from legajo.core.records import Record, name_in, ref_of
from legajo.core.text import one_line, shorten
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound
from legajo.memory.common import MemoryRecord, require_version, row_by_id
from legajo.storage.tables import history, playbook_versions, playbooks
from legajo.storage.transaction import AnyRow, Transaction, batches, within

Standing = Literal["current", "challenger", "retired"]
REVIEW_AFTER_USES = 5
REVIEW_UNDER_RATE = 0.6
UNUSED, FAILING = "unused", "failing"
"""Causes of a flag. The others are refs."""
UNFLAGGED = {"flag": None, "flag_cause": None}
_CURRENT = playbooks.join(
    playbook_versions,
    (playbook_versions.c.playbook_id == playbooks.c.id) & (playbook_versions.c.version == playbooks.c.version),
)
_USES = playbook_versions.c.successes + playbook_versions.c.failures
NEEDS_REVIEW = playbooks.c.flag.is_not(None) | (
    ~playbooks.c.checked & (_USES >= REVIEW_AFTER_USES) & (playbook_versions.c.successes < REVIEW_UNDER_RATE * _USES)
)
IN_CONTEST = playbooks.c.id.in_(
    select(playbook_versions.c.playbook_id).filter_by(standing="challenger").correlate(None)
)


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
    flag_cause: str | None = None
    """`unused`, `failing`, or the ref of the decision or the event that brought the flag."""
    checked: bool = False
    """A person has looked at it since it last failed."""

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


def with_key(connection: Connection, key: str) -> Playbook | None:
    """Return the playbook whose ref ends in this key, whatever its department."""
    return next(iter(ranked(connection, Scope(), playbooks.c.key == key)), None)


def require_unchanged(playbook: Playbook | None, version: int | None, description: str | None = None) -> None:
    """Raise `Conflict` unless the version in use, and its description, are those that were read. 0 is no playbook."""
    if playbook is None:
        if version:
            raise Conflict("That playbook no longer exists. Save it as a new one.")
    elif version == 0:
        raise Conflict(f"{playbook.ref} exists already. Edit it, or use another name.")
    else:
        require_version(playbook.ref, playbook.version, version, numbered(playbook.steps))
        if description is not None and one_line(description) != one_line(playbook.description):
            raise Conflict(
                f"The description of {playbook.ref} changed since it was read. Read it again and redo the edit. "
                f"It now says: “{shorten(one_line(playbook.description), 300)}”"
            )


def regrouped(lines: list[str], steps: list[str]) -> list[str]:
    """Return the lines with those that made one of these steps joined again, as a form or a file takes them apart."""
    long_steps = defaultdict(list)
    for step in steps:
        if len(own := [line.strip() for line in step.splitlines() if line.strip()]) > 1:
            long_steps[own[0]].append((own, step))
    joined, position = [], 0
    while position < len(lines):
        fitting = (each for each in long_steps[lines[position]] if lines[position : position + len(each[0])] == each[0])
        own, step = max(fitting, key=lambda each: len(each[0]), default=([lines[position]], lines[position]))
        joined.append(step)
        position += len(own)
    return joined


def save(tx: Transaction, caller: Caller, name: str, description: str, steps: list[str], department: str) -> None:
    """Store a playbook. New steps become the current version, and the same steps keep theirs and its record."""
    key = playbook_key(department, name)
    if (playbook := with_key(tx.connection, key)) is None:
        playbook_id = tx.insert(playbooks, name=one_line(name), key=key, department=department, version=1)
        add_version(tx, playbook_id, 1, description, steps, "current")
    elif list(map(one_line, playbook.steps)) == list(map(one_line, steps := regrouped(steps, playbook.steps))):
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
    mark(tx, playbook, "unflagged", **UNFLAGGED)
    return version


def make_current(tx: Transaction, playbook: Playbook, version: int, action: str) -> None:
    """Put one version in use and retire the others, which keep their records."""
    own = playbook_versions.update().where(playbook_versions.c.playbook_id == playbook.id)
    tx.connection.execute(own.values(standing="retired"))
    chosen = own.where(playbook_versions.c.version == version)
    tx.connection.execute(chosen.values(standing="current", failures_in_a_row=0))
    tx.connection.execute(
        playbooks.update().where(playbooks.c.id == playbook.id).values(version=version, checked=False, **UNFLAGGED)
    )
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
    """Count a success or a failure. `playbook` must have been read inside `tx`, or another outcome could be lost."""
    used = playbook.at_version(playbook.version if version is None else version)
    counted = ["successes" if success else "failures"]
    if playbook.challenger is not None and used.standing != "retired":
        counted.append(f"contest_{counted[0]}")
    counts = {name: used[name] + 1 for name in counted}
    counts["failures_in_a_row"] = 0 if success else used.failures_in_a_row + 1
    change_version(tx, playbook, used.version, "succeeded" if success else "failed", last_used=tx.now, **counts)
    if playbook.flag_cause == UNUSED:
        mark(tx, playbook, "unflagged", **UNFLAGGED)
    if playbook.checked and not success and used.version == playbook.version:
        mark(tx, playbook, "failed again", checked=False)


def reread(tx: Transaction, playbook: Playbook) -> Playbook:
    return ranked(tx.connection, Scope(), playbooks.c.id == playbook.id)[0]


def find(connection: Connection, scope: Scope, name: str, department: str | None = None) -> Playbook:
    """Return a playbook by its name, its ref or `department/name`. With a `department`, the one nearest to it."""
    wanted = name_in("playbook", one_line(name).lower())
    visible = select(playbooks.c.id, playbooks.c.key, playbooks.c.department).where(
        within(scope, playbooks.c.department)
    )
    alike = (playbooks.c.key == wanted) | playbooks.c.key.endswith(playbook_key("", wanted), autoescape=True)
    rows = connection.execute(visible.where(alike)).all()
    named = [row for row in rows if row.key == playbook_key(row.department, wanted)]
    if department is not None:
        named = sorted(named, key=lambda row: len(row.department))[-1:]
    exact = [row for row in rows if row.key == wanted]
    matches = exact if name.startswith("playbook:") else named or exact
    if not matches:
        rows = connection.execute(visible).all()
        nearest = difflib.get_close_matches(wanted, [row.key for row in rows], n=5, cutoff=0)
        raise NotFound(f'No playbook "{name}". ' + (f"Nearest: {', '.join(nearest)}." if rows else "There are none."))
    if len(matches) > 1:
        refs = ", ".join(ref_of("playbook", row.key) for row in matches)
        raise InvalidInput(f'"{name}" is in several departments. Give the department, or one of: {refs}.')
    return ranked(connection, scope, playbooks.c.id == matches[0].id)[0]


def ranked(
    connection: Connection,
    scope: Scope,
    *conditions: ColumnElement[bool],
    limit: int | None = None,
    offset: int = 0,
    worst_first: bool = False,
) -> list[Playbook]:
    """Return playbooks, best first by successes minus failures. Conditions may name the current version's columns."""
    order = playbook_versions.c.failures - playbook_versions.c.successes, playbooks.c.key
    chosen = select(playbooks, NEEDS_REVIEW.label("needs_review")).select_from(_CURRENT)
    chosen = chosen.where(within(scope, playbooks.c.department), *conditions).limit(limit).offset(offset)
    rows = connection.execute(chosen.order_by(*(each.desc() if worst_first else each for each in order))).all()
    versions = defaultdict(list)
    for batch in batches([row.id for row in rows]):
        own = select(playbook_versions).where(playbook_versions.c.playbook_id.in_(batch))
        for row in connection.execute(own.order_by(playbook_versions.c.version)):
            versions[row.playbook_id].append(PlaybookVersion(**row._mapping))
    return [_playbook(row, versions[row.id]) for row in rows if versions[row.id]]


def _playbook(row: AnyRow, versions: list[PlaybookVersion]) -> Playbook:
    current = versions[row.version - 1]
    return Playbook(
        ref=ref_of("playbook", row.key),
        challenger=next((version.version for version in versions if version.standing == "challenger"), None),
        draft=current.successes + current.failures == 0,
        versions=versions,
        **current.model_dump(include={"description", "steps", "successes", "failures", "last_used"}),
        **row._mapping,
    )
