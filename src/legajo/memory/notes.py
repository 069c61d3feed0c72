"""The semantic layer's records: each note's text and versions."""

import re
from datetime import datetime
from pathlib import PurePosixPath

from sqlalchemy import ColumnElement, Connection, FromClause, and_, false, func, select

from legajo.core.access import SEVERAL, Scope, department_name
from legajo.core.files import portable_name
from legajo.core.records import Record, name_in, ref_of
from legajo.core.text import boundary
from legajo.errors import InvalidInput, NotFound
from legajo.memory.common import MemoryRecord
from legajo.storage.tables import history, notes
from legajo.storage.transaction import AnyRow, Transaction, within

NOTE_SUFFIXES = (".md", ".markdown", ".txt")
MAX_NOTE_CHARS = 5_000_000
TRUNCATED = "[Truncated: {:,} of {:,} characters. The rest is in {}]"
_BAD_PART = re.compile(r'^\.|^~\$|^\s*$|[\x00-\x1f<>:"|?*]')
_NOT_ON_WINDOWS = re.compile(r"(?i)^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|$)")


class Note(MemoryRecord):
    name: str
    content: str
    version: int
    updated_at: datetime
    updated_by: str


class NoteVersion(Record):
    version: int
    content: str | None
    """None where the note was deleted."""
    author: str
    at: datetime


def note_name(name: str) -> str:
    """The path of a note under `notes/`. No name can leave that folder."""
    parts = portable_name(name_in("note", name.strip())).replace("\\", "/").split("/")
    if any(_BAD_PART.search(part) or len(part.encode()) > 200 for part in parts) or len(parts) > 20:
        raise InvalidInput(
            f'"{name[:200]}" cannot name a note. Use a short path inside notes/, such as "legal/plazos.md", '
            'with no part that starts with a dot and none of < > : " | ? *.'
        )
    if any(map(_NOT_ON_WINDOWS.search, parts)):
        raise InvalidInput(
            f'"{name[:200]}" cannot name a note: Windows keeps "con", "aux", "nul" and the like for devices, and '
            "can store no file or folder that is called so. Use another name."
        )
    return with_suffix("/".join(parts))


def with_suffix(path: str) -> str:
    return path if path.lower().endswith(NOTE_SUFFIXES) else f"{path}.md"


def stored_name(connection: Connection, scope: Scope, name: str) -> str:
    """The name of the note that `name` means: case is ignored unless it tells two notes apart.

    A new note goes in the folder that its department already uses, however that is spelled.
    """
    # A file made by hand may have a name that `note_name` would refuse.
    typed = portable_name(name_in("note", name))
    if (row := row_named(connection, with_suffix(typed))) and row.content is not None and scope.sees(row.department):
        return with_suffix(typed)
    name = with_suffix(typed) if row and scope.sees(row.department) else note_name(name)
    neighbours = connection.execute(
        select(notes.c.name, notes.c.content.is_(None).label("deleted")).where(
            notes.c.department == department_of(name), within(scope, notes.c.department)
        )
    ).all()
    folder, _, file = name.rpartition("/")
    if alike := [each for each in neighbours if each.name.rpartition("/")[2].lower() == file.lower()]:
        return str(min(alike, key=lambda each: (each.deleted, each.name != name, each.name)).name)
    folders = {each.name.rpartition("/")[0] for each in neighbours if not each.deleted}
    return name if not folders or folder in folders else f"{min(folders)}/{file}"


def department_of(name: str) -> str:
    return department_name("/".join(PurePosixPath(name).parts[:-1]))


def row_named(connection: Connection, name: str) -> AnyRow | None:
    """The note's row, even if the note was deleted."""
    return connection.execute(select(notes).where(notes.c.name == name)).first()


def store(tx: Transaction, name: str, content: str | None, signature: str = "", reach: str = SEVERAL) -> bool:
    """Make `content` the note's newest version, or mark it deleted. False if that changes nothing.

    A deletion may be half of a move. So the versions before it are kept for `reach`, a department that covers every
    place to which the writer could have moved the note.
    """
    row = row_named(tx.connection, name)
    if row is None and content is None:
        return False
    stamp: dict[str, object] = {"updated_at": tx.now, "updated_by": tx.author, "signature": signature}
    if row is None:
        after = {"content": content, "version": 1}
        note_id = tx.insert(notes, name=name, department=department_of(name), **after, **stamp)
        tx.record("note", note_id, "created", None, after)
        return True
    this = notes.update().where(notes.c.id == row.id)
    if row.content == content:
        tx.connection.execute(this.values(signature=signature))
        return False
    after = {"content": content, "version": row.version + 1}
    if row.content is None:  # a note that comes back holds again
        stamp |= {"superseded_by": None, "superseded_at": None, "valid_from": None, "valid_until": None}
    tx.connection.execute(this.values(**after, **stamp))
    before = {"content": row.content, "version": row.version}
    if content is None:
        tx.record("note", row.id, "deleted", before, after | {"department": reach})
    else:
        tx.record("note", row.id, "written", before, after)
    return True


def is_withheld(scope: Scope) -> ColumnElement[bool]:
    """Return the condition that a row of history is a note's, up to a deletion that is not kept for this scope."""
    if scope.departments is None:
        return false()
    later = history.alias()
    own = later.c.item_id == history.c.item_id, later.c.id >= history.c.id
    return and_(
        history.c.kind == "note", select(later).where(*own, _deletion(later), ~_kept_for(later, scope)).exists()
    )


def is_seen(scope: Scope, since: datetime | None = None) -> ColumnElement[bool]:
    """Return the condition that a note is in scope, and that nothing which it has said `since` is withheld."""
    in_scope = within(scope, notes.c.department)
    if scope.departments is None:
        return in_scope
    entry = history.alias()
    hiding = select(entry).where(entry.c.item_id == notes.c.id, _deletion(entry), ~_kept_for(entry, scope))
    is_last = entry.c.after["version"].as_integer() == notes.c.version
    return in_scope & ~hiding.where(is_last if since is None else is_last | (entry.c.at >= since)).exists()


def _deletion(entry: FromClause) -> ColumnElement[bool]:
    return and_(entry.c.kind == "note", entry.c.action == "deleted")


def _kept_for(deletion: FromClause, scope: Scope) -> ColumnElement[bool]:
    return within(scope, func.coalesce(deletion.c.after["department"].as_string(), SEVERAL))


def get(connection: Connection, scope: Scope, name: str) -> Note:
    found = listed(connection, scope, notes.c.name == name)
    if not found:
        raise _missing(name)
    return found[0]


def listed(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Note]:
    query = select(notes).where(within(scope, notes.c.department), notes.c.content.is_not(None), *conditions)
    rows = connection.execute(query.order_by(notes.c.name).limit(limit).offset(offset))
    return [Note(ref=ref_of("note", row.name), **row._mapping) for row in rows]


def versions(connection: Connection, scope: Scope, name: str) -> list[NoteVersion]:
    """Return a note's versions, oldest first, even if the note was deleted."""
    row = connection.execute(select(notes.c.id).where(notes.c.name == name, is_seen(scope))).first()
    if row is None:
        raise _missing(name)
    entries = select(history.c.after, history.c.author, history.c.at).where(~is_withheld(scope))
    own = entries.where(history.c.kind == "note", history.c.item_id == row.id).order_by(history.c.id)
    return [
        NoteVersion(author=entry.author, at=entry.at, **entry.after)
        for entry in connection.execute(own)
        if entry.after and "version" in entry.after
    ]


def excerpt(ref: str, text: str, limit: int, notice: str = TRUNCATED) -> str:
    """A note's text cut at a boundary, saying so if it was cut."""
    text = text.strip()
    if len(text) <= limit:
        return text
    kept = text[: boundary(text, 0, limit)].rstrip()
    return f"{kept}\n{notice.format(len(kept), len(text), ref)}"


def _missing(name: str) -> NotFound:
    return NotFound(f'No note "{name}". See `legajo note list`.')
