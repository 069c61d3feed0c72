"""Editing notes as files, when the workspace does not keep them as files."""

from pathlib import Path

from legajo.operations.core import Operations
from legajo.operations.notes import NoteOperations
from legajo.upkeep.records import NoteTransfer


class NoteFileOperations(Operations):
    @property
    def memory(self) -> NoteOperations:
        """The workspace supplies it, and a client supplies its own."""
        raise NotImplementedError

    def pull_notes(self, folder: str | Path, *, force: bool = False) -> NoteTransfer:
        """Write the notes into `folder`. A file that you have edited is kept, unless `force`."""
        return self._transfer(folder, force, push=False)

    def push_notes(self, folder: str | Path, *, force: bool = False) -> NoteTransfer:
        """Store what was edited, added or deleted in `folder`. A note changed since is kept, unless `force`."""
        return self._transfer(folder, force, push=True)

    def _transfer(self, folder: str | Path, force: bool, *, push: bool) -> NoteTransfer:
        from legajo.upkeep.place import writing_to
        from legajo.upkeep.working_copy import WorkingCopy

        path = Path(folder).expanduser().resolve()
        with writing_to(path):
            copy = WorkingCopy(path, self.memory)
            return copy.push(force) if push else copy.pull(force)
