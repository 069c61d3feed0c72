"""Keeping notes' files and their records in agreement. Where there are files, they are the truth."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from legajo.core.access import SEVERAL, Scope
from legajo.core.dates import Clock
from legajo.core.files import on_disk, replace_file, signature, walk
from legajo.core.records import name_in, ref_of
from legajo.core.text import decode
from legajo.errors import InvalidInput, LimitExceeded, UnreadableDocument, notify
from legajo.memory import history, notes
from legajo.memory.common import require_version
from legajo.storage import transaction
from legajo.storage.database import Database
from legajo.storage.tables import notes as notes_table
from legajo.storage.transaction import Transaction

HAND_EDIT = "hand edit"
Edit = Callable[[str | None], str | None]
"""From a note's text to its new text. None stands for no note."""


class Notebook:
    """`folder` is None when the notes live only in the database."""

    def __init__(self, database: Database, folder: Path | None, clock: Clock) -> None:
        self._database = database
        self._folder = folder
        self._clock = clock

    def scan(self, scope: Scope | None = None) -> None:
        """Keep a version of each file that was created, edited or deleted by hand.

        One that cannot be read is named only to a `scope` that sees it.
        """
        if self._folder is None:
            return
        closed: list[str] = []
        found = {file.name: file.signature for file in walk(self._folder, notes.NOTE_SUFFIXES, closed)}
        with self._database.read() as connection:
            present = select(notes_table.c.name, notes_table.c.signature).where(notes_table.c.content.is_not(None))
            known = {row.name: row.signature for row in connection.execute(present)}
        if closed and self._folder.exists():
            known = {name: seen for name, seen in known.items() if not name.startswith(tuple(closed))}
        changed = sorted(name for name in found.keys() | known.keys() if found.get(name) != known.get(name))
        if not changed:
            return
        with self._database.write() as connection:
            for name in changed:
                try:
                    self._absorb(Transaction(connection, HAND_EDIT, self._clock()), name)
                except InvalidInput as error:
                    if scope is None:
                        notify("A file in notes/ cannot be read. `legajo note list` names it.")
                    elif scope.sees(name.rpartition("/")[0].lower()):
                        notify(f"The note {name} was skipped. {error}")

    def scan_for(self, filename: str, scope: Scope) -> None:
        """`scan`, unless the file of exactly this name is as it was last seen, so that no other need be looked at."""
        if self._folder is None:
            return
        with self._database.read() as connection:
            row = notes.row_named(connection, notes.with_suffix(name_in("note", filename)))
        with suppress(OSError):
            if row and row.content is not None and signature(on_disk(self._folder, row.name).stat()) == row.signature:
                return
        self.scan(scope)

    def change(
        self, author: str, name: str, edit: Edit, expected_version: int | None = None, reach: str = SEVERAL
    ) -> None:
        """Edit or delete a note. `reach` is a department that covers all that the author may write to."""
        while True:
            with self._database.write() as connection:
                # A hand edit is committed on its own first, so that no crash below can lose it.
                if self._absorb(Transaction(connection, HAND_EDIT, self._clock()), name):
                    continue
                row = notes.row_named(connection, name)
                version = 0 if row is None or row.content is None else row.version
                require_version(name, version, expected_version, None)
                content = _within_limit(edit(row.content if row else None))
                tx = Transaction(connection, author, self._clock())
                notes.store(tx, name, content, self._put(name, content), reach)
                if content is not None:
                    history.tell_if_over(tx, ref_of("note", name))
                return

    def path(self, name: str) -> Path | None:
        if self._folder is None:
            return None
        path = on_disk(self._folder, name)
        try:
            inside = path.resolve().is_relative_to(self._folder.resolve())
        except RuntimeError:
            inside = False
        if not inside:
            raise InvalidInput(f"{name} is a link that leads out of notes/. Use another name.")
        return path

    def _absorb(self, tx: Transaction, name: str) -> bool:
        path = self.path(name)
        if path is None:
            return False
        if self._folder:  # until a restore's files are in place, the old ones would be taken for edits
            transaction.finish_staged(tx.connection, self._folder.parent, self._folder)
        if not path.is_file():
            return notes.store(tx, name, None)
        try:
            status = path.stat()
            if status.st_size > 4 * notes.MAX_NOTE_CHARS:
                raise _too_long()
            raw = path.read_bytes()
        except OSError as error:
            raise UnreadableDocument(f"It cannot be read: {error.strerror}. Check its permissions.") from error
        row = notes.row_named(tx.connection, name)
        as_stored = row is not None and row.content is not None and row.content.encode() == raw
        content = raw.decode() if as_stored else _within_limit(decode(raw))
        return notes.store(tx, name, content, signature(status))

    def _put(self, name: str, content: str | None) -> str:
        """Make the file hold `content`, and return its signature."""
        path = self.path(name)
        if path is None:
            return ""
        if content is None:
            path.unlink(missing_ok=True)
            return ""
        if path.is_dir() or any(parent.is_file() for parent in path.parents):
            raise InvalidInput(f"{name} clashes with a file or folder in notes/. Use another name.")
        replace_file(path, content.encode())
        return signature(path.stat())


def _within_limit(content: str | None) -> str | None:
    if content is not None and len(content) > notes.MAX_NOTE_CHARS:
        raise _too_long()
    return content


def _too_long() -> LimitExceeded:
    return LimitExceeded(f"A note can have {notes.MAX_NOTE_CHARS:,} characters. Split it, or add it to a base.")
