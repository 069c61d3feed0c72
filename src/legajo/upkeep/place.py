"""A workspace's database and files, and putting the files in step with records that were replaced."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, select

from legajo.errors import InvalidInput, StorageError, UnreadableDocument
from legajo.files import FoundFile, is_skipped, on_disk, replace_file, walk
from legajo.memory.notes import MAX_NOTE_CHARS, NOTE_SUFFIXES
from legajo.notices import notify
from legajo.storage.database import Database
from legajo.storage.tables.knowledge import documents, origins
from legajo.storage.tables.memory import notes
from legajo.text import decode
from legajo.upkeep import rows

DATABASE_FILE = "legajo.db"
REPLACED_FOLDER = ".replaced"
SCRATCH_PREFIX = ".legajo-"


@dataclass(frozen=True)
class Place:
    root: Path
    database: Database
    notes_folder: Path | None
    """None when the notes live only in the database."""

    @property
    def label(self) -> str:
        return str(self.root) if self.notes_folder else self.database.label

    def note_files(self) -> list[FoundFile]:
        """Whatever is in `notes/`, images and unreadable files included."""
        return list(walk(self.notes_folder, None)) if self.notes_folder else []

    def refuse_among_notes(self, path: Path) -> None:
        if self.notes_folder and path.is_relative_to(self.notes_folder.resolve()):
            raise InvalidInput(f"A copy in {self.notes_folder} would be taken for more notes. Put it somewhere else.")

    def attachments(self, connection: Connection) -> Iterator[FoundFile]:
        """The files in `notes/` that are no note's: images, say, or text that could not be read."""
        known = set(connection.scalars(select(notes.c.name).where(notes.c.content.is_not(None))))
        for file in self.note_files():
            if file.name not in known and not _is_readable_note(file):
                yield file


def _is_readable_note(file: FoundFile) -> bool:
    """With no record, it is newer than the moment that is being copied."""
    try:
        path = Path(file.path)
        if not file.name.lower().endswith(NOTE_SUFFIXES) or path.stat().st_size > 4 * MAX_NOTE_CHARS:
            return False
        return len(decode(path.read_bytes())) <= MAX_NOTE_CHARS
    except FileNotFoundError:
        return True
    except UnreadableDocument:
        return False


def inside(folder: Path, name: str) -> Path:
    """Where a file of this name goes. The name may come from an archive or a server."""
    path = on_disk(folder, name)
    hidden = any(not part or is_skipped(part) for part in name.split("/"))
    if hidden or "\0" in name or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise InvalidInput(f'"{name[:200]}" is not a visible file inside {folder}. Rename it.')
    return path


def note_texts(connection: Connection) -> Iterator[tuple[str, str]]:
    for note in rows.stream(connection, notes, notes.c.content.is_not(None)):
        yield note["name"], note["content"]


@contextmanager
def writing_notes(connection: Connection, place: Place) -> Iterator[None]:
    """Leave in `notes/` the notes of the records and nothing else or, on an error, the files that were there.

    Enter it inside the write, which holds off a scan, and leave it after the commit, which may fail too.
    """
    if (folder := place.notes_folder) is None:
        yield
        return
    with scratch_in(folder) as aside, ExitStack() as undo:
        for number, file in enumerate(place.note_files()):
            undo.callback(Path(file.path).rename(aside / str(number)).replace, file.path)
        undo.callback(_remove_note_files, place)
        for name, content in note_texts(connection):
            replace_file(inside(folder, name), content.encode())
        yield
        undo.pop_all()


def _remove_note_files(place: Place) -> None:
    for file in place.note_files():
        Path(file.path).unlink()


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder) as name:
        yield Path(name)


def keep_unreachable(connection: Connection, root: Path) -> None:
    """A followed file that is not on this machine would be taken for deleted, so its document stops following it."""
    for origin in connection.execute(select(origins)).all():
        path = root / origin.path
        if os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it is also False for a closed folder
            continue
        if origin.is_folder:
            notify(f"The followed folder {path} is not here. Its documents are kept, and will sync once it is.")
        else:
            own = documents.update().where(documents.c.origin_id == origin.id)
            connection.execute(own.values(origin_id=None, file=None))
            connection.execute(origins.delete().where(origins.c.id == origin.id))
            notify(f"The followed file {path} is not here. Its document is kept, and no longer follows it.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"Could not write {path}: {error.strerror or error}. "
            "Check that the disk has room and that the folder can be written to."
        ) from error


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise InvalidInput(f"{path} exists already. Give another name, or remove it first.")
