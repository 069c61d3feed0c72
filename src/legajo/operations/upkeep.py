"""Operations that keep a workspace whole: backups, exports, moves, forgetting and the doctor."""

import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from uuid import uuid4

from legajo.config import SETTINGS_FILE, load_settings
from legajo.core.dates import system_clock
from legajo.errors import Forbidden, LegajoError, StorageError
from legajo.operations.journal import NoteOperations
from legajo.operations.operation import Name, Operations, operation
from legajo.operations.services import Services
from legajo.storage.tables import facts
from legajo.storage.transaction import batches, get_fact, set_fact
from legajo.upkeep import Area, Copy, Diagnosis, Forgotten, Mention, NoteTransfer

if TYPE_CHECKING:
    from legajo.upkeep.diagnosis import Found
    from legajo.upkeep.forgetting import Request, Survey
    from legajo.upkeep.place import Place


TASKS_TO_A_WRITE = 50
PAUSE_SECONDS = 0.01
"""Between two writes. The lock keeps no queue, so without it the same writer would take it again."""


class UpkeepOperations(Operations):
    @property
    def memory(self) -> NoteOperations:
        """The workspace supplies it, and a client supplies its own."""
        raise NotImplementedError

    @operation("admin", writes=False, local=True)
    def backup(self, path: str | Path) -> Copy:
        """Write one file at `path`, with everything as it is at one moment, while others go on writing.

        Given a folder, it makes a dated file in it.
        """
        from legajo.upkeep import copies

        self._require_everything()
        place, file = self._place(), _absolute(path)
        place.refuse_among_notes(file)
        if file.is_dir() or str(path).endswith(("/", "\\")):
            file /= f"legajo-{self._now():%Y%m%d-%H%M%S}.zip"
        with place.database.snapshot() as connection:
            return Copy(target=str(file), counts=copies.write_backup(connection, place, file, self._now()))

    @operation("admin", local=True)
    def restore(self, path: str | Path, *, replace: bool = False) -> Copy:
        """Check the backup at `path` and put it in place. With `replace`, what is here is kept in `.replaced/` first.

        The workspace keeps its keys, its revocations and what it has forgotten. The backup's settings take effect when
        it is next opened.
        """

        from legajo.upkeep.restoring import restore_into

        self._require_everything()
        root, url = self._services.root, self._services.settings.database
        return restore_into(root, url, _absolute(path), self._now(), replace=replace)

    @operation("admin", writes=False, local=True)
    def export(self, path: str | Path, *, department: str | None = None) -> Copy:
        """Write what the caller sees as JSON Lines and markdown: a folder, or one file if `path` ends in `.zip`."""
        from legajo.upkeep import copies

        place, scope, target = self._place(), self._caller.scope(department), _absolute(path)
        place.refuse_among_notes(target)
        with place.database.snapshot() as connection:
            return Copy(target=str(target), counts=copies.write_export(connection, scope, target, self._now()))

    @operation("admin", writes=False, lane="bulk")
    def export_archive(self, *, department: str | None = None) -> bytes:
        """Return what the caller sees, as a zip file of JSON Lines and markdown that `legajo import` reads."""
        with TemporaryDirectory() as scratch:
            return Path(self.export(Path(scratch, "export.zip"), department=department).target).read_bytes()

    @operation("admin", local=True)
    def import_export(self, path: str | Path) -> Copy:
        """Read the export at `path` into this workspace, which must be empty. Reading it again adds nothing."""
        from legajo.upkeep import restoring

        self._require_everything()
        return restoring.read_export(_absolute(path), self._place())

    @operation("admin", writes=False, local=True)
    def migrate(self, to: str | Path, *, replace: bool = False) -> Copy:
        """Copy everything to the PostgreSQL URL or folder in `to`, and check the copy. The original is left as it is.

        `replace` allows a destination that already holds a workspace.
        """

        from legajo.upkeep.restoring import migrate_between

        self._require_everything()
        return migrate_between(self._place(), str(to), self._now(), replace=replace)

    @operation("admin", writes=False, lane="bulk")
    def doctor(self) -> list[Diagnosis]:
        """Check the settings, database, notes, bases, index and models, and say how to fix what is wrong."""
        self._require_everything()
        return list(_of_services(self._services))

    @operation("admin", writes=False, lane="bulk")
    def list_mentions(self, name: Name) -> list[Mention]:
        """List the records that have `name` in them or in their history, whatever its case and accents.

        After them come the rules that were learned only from those records, which `forget` deletes with them.
        """
        from legajo.upkeep import traces
        from legajo.upkeep.texts import Name, find

        self._services.scan()
        with self._services.database.snapshot() as connection:
            found = find(connection, self._caller.scope(), Name(name))
            return found + traces.rules_from(connection, self._caller.scope(), [each.ref for each in found])

    @operation("admin")
    def forget(self, *refs: str, mentioning: Name | None = None) -> Forgotten:
        """Delete memories, tasks or documents for good, with their history and what was derived from them.

        `refs` says what to forget, such as `event:12` or `document:leyes/lsc.md`. `mentioning` is a name: all that
        `list_mentions` finds is forgotten too, and the name is taken out of stored briefs, bases' descriptions and
        agents' profiles. With no arguments, it finishes a `forget` that was cut short.

        No later import, sync or restore brings them back, though older backups and your own files still hold the text.
        """
        from legajo.upkeep import forgetting, restoring
        from legajo.upkeep.place import portable, writing_to
        from legajo.upkeep.texts import Name

        place, mark = self._place(), str(uuid4())
        name = None if mentioning is None else Name(mentioning)
        found = [] if mentioning is None else [mention.ref for mention in self.list_mentions(mentioning)]
        request = forgetting.Request(self._caller, [*refs, *found], name)
        survey = self._survey(request)
        with self._writing() as tx, writing_to(place.root):
            forgotten = forgetting.forget(tx, place, request, survey)
            forgetting.clear_replies(tx.connection)
            # A name, or an earlier `forget` that was cut short, may be in text that this one knows nothing of.
            whole_file = bool(name or not refs or get_fact(tx.connection, forgetting.UNSCRUBBED))
            set_fact(tx.connection, forgetting.UNSCRUBBED, mark)
        restoring.save_safeguards(place)
        self._scrub(place, None if whole_file else survey.plan.said | survey.plan.refs)
        with self._writing() as tx:
            if get_fact(tx.connection, forgetting.UNSCRUBBED) == mark:
                tx.connection.execute(facts.delete().where(facts.c.name == forgetting.UNSCRUBBED))
        if name and self._caller.unrestricted and name.excerpt(portable(place.root) or ""):
            forgotten.source_files.append(str(place.root / SETTINGS_FILE))
        return forgotten

    def pull_notes(self, folder: str | Path, *, force: bool = False) -> NoteTransfer:
        """Write the notes into `folder`. A file that you have edited is kept, unless `force`."""
        return self._transfer(folder, force, push=False)

    def push_notes(self, folder: str | Path, *, force: bool = False) -> NoteTransfer:
        """Store what was edited, added or deleted in `folder`. A note changed since is kept, unless `force`."""
        return self._transfer(folder, force, push=True)

    def _place(self) -> "Place":
        """With the notes that were edited by hand taken in."""
        from legajo.upkeep.place import Place

        self._services.notebook.scan(self._caller.scope())
        return Place(self._services.root, self._services.database, self._services.notes_folder)

    def _require_everything(self) -> None:
        if not self._caller.unrestricted:
            raise Forbidden(f"This covers the whole workspace, and {self._caller.name} sees only a part of it.")

    def _survey(self, request: "Request") -> "Survey":
        """A rule may be in thousands of stored briefs. Those are cleaned first, a few to a write."""
        from legajo.upkeep import forgetting, traces

        with self._services.database.snapshot() as connection:
            survey = forgetting.survey(connection, request)
        if len(survey.citing_tasks) <= TASKS_TO_A_WRITE:
            return survey
        for batch in batches(survey.citing_tasks, TASKS_TO_A_WRITE):
            with self._writing() as tx:
                traces.scrub_tasks(tx, survey.plan.refs, batch)
            time.sleep(PAUSE_SECONDS)
        with self._services.database.snapshot() as connection:
            return forgetting.survey(connection, request)

    def _scrub(self, place: "Place", texts: set[str] | None) -> None:
        """Clear the free space of the index and of the database: of these texts, or of everything."""
        from legajo.upkeep.place import scratch_in, writing_to

        try:
            self._services.searcher.location.purge()
            if texts is None or place.notes_folder is None:
                place.database.scrub()
            else:
                with writing_to(place.root), scratch_in(place.root) as scratch:
                    place.database.scrub_texts(texts, scratch)
        except StorageError as error:
            raise StorageError(
                f"The records are deleted, but their text may still be on disk. {error} Then run `legajo forget --yes`."
            ) from error

    def _transfer(self, folder: str | Path, force: bool, *, push: bool) -> NoteTransfer:
        from legajo.upkeep.place import writing_to
        from legajo.upkeep.working_copy import WorkingCopy

        path = Path(folder).expanduser().resolve()
        with writing_to(path):
            copy = WorkingCopy(path, self.memory)
            return copy.push(force) if push else copy.pull(force)


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


def examine(root: Path) -> list[Diagnosis]:
    from legajo.upkeep import diagnosis

    try:
        settings = load_settings(root)
    except LegajoError as error:
        return [Diagnosis(area="settings", status="fault", message=f"{error} Nothing else can be checked until then.")]
    try:
        services = Services(root, system_clock)
    except LegajoError as error:
        return [
            *_run("settings", diagnosis.of_settings(settings, root)),
            Diagnosis(area="database", status="fault", message=str(error)),
            *_run("models", diagnosis.of_models(settings)),
        ]
    with closing(services):
        return list(_of_services(services))


def _of_services(services: Services) -> Iterator[Diagnosis]:
    from legajo.upkeep import diagnosis
    from legajo.upkeep.place import Place

    settings, database = services.settings, services.database

    def of_index() -> "Found":
        yield from diagnosis.of_index(services.searcher.location, settings)

    yield from _run("settings", diagnosis.of_settings(settings, services.root))
    stored = list(_run("database", diagnosis.of_database(Place(services.root, database, services.notes_folder))))
    yield from stored
    # The next checks write, which could make a damaged database worse.
    if stored[0].status == "ok":
        yield from _run("notes", diagnosis.of_notes(services.notebook, database))
        yield from _run("bases", diagnosis.of_bases(services.library, database, settings))
        yield from _run("index", of_index())
    yield from _run("models", diagnosis.of_models(settings))


def _run(area: Area, check: "Found") -> Iterator[Diagnosis]:
    try:
        for status, message in check:
            yield Diagnosis(area=area, status=status, message=message)
    except LegajoError as error:
        yield Diagnosis(area=area, status="fault", message=str(error))
