"""Notes as files in any folder, for a workspace that keeps them in PostgreSQL or behind a server."""

from pathlib import Path
from typing import Protocol

from pydantic import BaseModel, TypeAdapter, ValidationError

from legajo.core.files import replace_file, walk
from legajo.core.text import decode, digest, normalise
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound
from legajo.memory.notes import NOTE_SUFFIXES, Note
from legajo.upkeep import NoteTransfer
from legajo.upkeep.place import inside

STATE_FILE = ".legajo-notes.json"


class Notes(Protocol):
    def list_notes(self) -> list[Note]: ...

    def read_note(self, filename: str, /) -> Note: ...

    def write_semantic(self, filename: str, content: str, /, *, expected_version: int | None) -> None: ...

    def delete_note(self, filename: str, /, *, expected_version: int | None) -> None: ...


class _Pulled(BaseModel):
    """A note as it was when its file last agreed with it."""

    uuid: str
    version: int
    digest: str


_STATE = TypeAdapter(dict[str, _Pulled])


class WorkingCopy:
    def __init__(self, folder: Path, notes: Notes) -> None:
        self._folder, self._notes = folder, notes
        self._report = NoteTransfer()
        self._pulled = self._read_state()
        self._texts = self._read_files()

    def pull(self, force: bool) -> NoteTransfer:
        stored = {note.name: note for note in self._notes.list_notes()}
        try:
            for name in sorted((stored.keys() | self._pulled.keys()) - self._report.failed.keys()):
                note, text, pulled = stored.get(name), self._texts.get(name), self._pulled.get(name)
                if text == (note and normalise(note.content)):
                    self._agree(name, note)
                elif force or not self._edited(name):
                    self._take(name, note)
                    (self._report.written if note else self._report.deleted).append(name)
                elif not (note and pulled and (note.uuid, note.version) == (pulled.uuid, pulled.version)):
                    self._report.conflicts.append(name)
        finally:
            self._save_state()
        return self._report

    def push(self, force: bool) -> NoteTransfer:
        if not self._folder.is_dir():
            raise NotFound(f"There is no folder {self._folder}. Run `legajo note pull` first.")
        try:
            for name in sorted((self._texts.keys() | self._pulled.keys()) - self._report.failed.keys()):
                try:
                    if self._edited(name):
                        self._send(name, force)
                except Conflict:
                    self._report.conflicts.append(name)
                except (InvalidInput, Forbidden) as error:
                    self._report.failed[name] = str(error)
        finally:
            self._save_state()
        return self._report

    def _send(self, name: str, force: bool) -> None:
        note, text, pulled = self._stored(name), self._texts.get(name), self._pulled.get(name)
        if text == (note and normalise(note.content)):
            self._agree(name, note)
            return
        if not force and (note and note.uuid) != (pulled and pulled.uuid):
            raise Conflict(name)
        version = None if force else pulled.version if pulled else 0
        if text is None:
            self._notes.delete_note(name, expected_version=version)
            self._agree(name, None)
            self._report.deleted.append(name)
            return
        self._notes.write_semantic(name, text, expected_version=version)
        self._report.written.append(name)
        # It may have been stored under another spelling, or with a secret masked.
        note = self._notes.read_note(name)
        if note.name != name:
            self._take(name, None)
        if (note.name, note.content) != (name, text):
            self._take(note.name, note)
        self._agree(note.name, note)

    def _stored(self, name: str) -> Note | None:
        try:
            return self._notes.read_note(name)
        except NotFound:
            return None

    def _edited(self, name: str) -> bool:
        text, pulled = self._texts.get(name), self._pulled.get(name)
        return (None if text is None else digest(text)) != (pulled and pulled.digest)

    def _take(self, name: str, note: Note | None) -> None:
        path = inside(self._folder, name)
        if note is None:
            path.unlink(missing_ok=True)
        else:
            replace_file(path, note.content.encode())
        self._agree(name, note)

    def _agree(self, name: str, note: Note | None) -> None:
        if note is None:
            self._pulled.pop(name, None)
        else:
            self._pulled[name] = _Pulled(uuid=note.uuid, version=note.version, digest=digest(normalise(note.content)))

    def _read_files(self) -> dict[str, str]:
        texts = {}
        closed: list[str] = []
        for file in walk(self._folder, NOTE_SUFFIXES, closed):
            try:
                texts[file.name] = decode(Path(file.path).read_bytes())
            except (OSError, InvalidInput) as error:
                self._report.failed[file.name] = str(error)
        if closed and self._folder.exists():  # its notes would be taken for deleted
            raise InvalidInput(f"{self._folder / closed[0]} cannot be listed. Check that it is a readable folder.")
        return texts

    def _read_state(self) -> dict[str, _Pulled]:
        file = self._folder / STATE_FILE
        try:
            return _STATE.validate_json(file.read_bytes()) if file.exists() else {}
        except ValidationError as error:
            raise InvalidInput(f"{file} is damaged. Remove it and pull again: your edits are kept.") from error

    def _save_state(self) -> None:
        replace_file(self._folder / STATE_FILE, _STATE.dump_json(self._pulled, indent=1))
