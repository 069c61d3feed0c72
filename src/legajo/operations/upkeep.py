"""Operations that keep a workspace whole: backups, exports, moves, forgetting and the doctor."""

import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from uuid import uuid4

from sqlalchemy import Connection

from legajo.config import INDEX_FOLDER, SETTINGS_FILE, load_settings
from legajo.core.dates import system_clock
from legajo.core.files import replace_file, sync_name
from legajo.errors import Forbidden, InvalidInput, LegajoError, StorageError
from legajo.operations import keys
from legajo.operations.journal import NoteOperations
from legajo.operations.operation import Name, Operations, operation
from legajo.operations.services import DATABASE_FILE, NOTES_FOLDER, Services, prepare
from legajo.storage import schema, transaction
from legajo.storage.database import DamagedDatabase, PostgresDatabase, SqliteDatabase
from legajo.storage.tables import facts
from legajo.storage.transaction import batches, get_fact, set_fact
from legajo.upkeep import Area, Copy, Diagnosis, Forgotten, Mention, NoteTransfer, backup, restoring
from legajo.upkeep.place import Place, damage, missing_parts, names_a_database, portable, scratch_in, writing_to

if TYPE_CHECKING:
    from legajo.upkeep.diagnosis import Found
    from legajo.upkeep.forgetting import Request, Survey


# Taken for a folder, it would put a password in that folder's name.
_MISTYPED_URL = re.compile(r"postgres(ql)?(\+\w+)?:|(host|dbname|user)\s*=|[^/\\:]+:[^/\\@]*@", re.IGNORECASE)

TASKS_TO_A_WRITE = 50
PAUSE_SECONDS = 0.01
"""Between two writes. The lock keeps no queue, so without it the same writer would take it again."""


def restore_into(root: Path, url: str | None, file: Path, now: datetime, *, replace: bool) -> Copy:
    """Into the database at `url`, or else the folder's own. The one that the backup was taken from is never touched."""
    with backup.unpacked(file, root) as checked:

        def fill(target: Place) -> Copy:
            return restoring.fill(
                checked.place,
                target,
                now,
                replace=replace,
                keep_live_keys=True,
                settings=checked.settings,
                adjust=keys.clear_replies,
            )

        if url or not _is_lost(root):
            with _opened(root, url) as target:
                return fill(target)
        if not replace and _has_database(root):
            raise restoring.not_empty(str(root))
        return _rebuild(root, now, fill)


def migrate_between(source: Place, to: str, now: datetime, *, replace: bool) -> Copy:
    url = to if "://" in to else None
    if not url and (not to.strip() or _MISTYPED_URL.match(to.strip())):
        raise InvalidInput("Say where to: a folder, or postgresql://user:password@host/name.")
    root = source.root if url else Path(to).expanduser().resolve()
    if not url:
        source.refuse_among_notes(root)
    repointed = not url and names_a_database(root)
    if repointed and not replace:
        raise restoring.not_empty(str(root))
    with _opened(root, url) as target:
        # One database can have many URLs.
        if _identity(target) == _identity(source) if url else target.label == source.label:
            raise InvalidInput(f"{target.label} is this same workspace. Name another folder or database.")

        def adjust(connection: Connection) -> None:
            keys.clear_replies(connection)
            restoring.anchor_origins(connection, source.root, root)

        done = restoring.fill(source, target, now, replace=replace, keep_live_keys=False, adjust=adjust)
        if repointed:  # a folder that still named a database would not use its own
            kept = restoring.free_name(root, now, ".toml")
            kept.parent.mkdir(exist_ok=True)
            shutil.copy2(root / SETTINGS_FILE, kept)
        if not url and (settings := portable(root) or portable(source.root)) is not None:
            replace_file(root / SETTINGS_FILE, settings.encode())
    return done


@contextmanager
def _opened(root: Path, url: str | None) -> Iterator[Place]:
    with writing_to(root):
        if url:
            place = Place(root, PostgresDatabase(url), None)
        else:
            (root / NOTES_FOLDER).mkdir(parents=True, exist_ok=True)
            place = Place(root, SqliteDatabase(root / DATABASE_FILE), root / NOTES_FOLDER)
        with closing(place.database):
            prepare(place.database)
            yield place


def _identity(place: Place) -> object:
    with place.database.read() as connection:
        return get_fact(connection, "identity")


def _has_database(root: Path) -> bool:
    file = root / DATABASE_FILE
    return file.exists() and file.stat().st_size > 0


def _is_lost(root: Path) -> bool:
    """Whether the folder's database is damaged, or is missing from a workspace that has been used."""
    file = root / DATABASE_FILE
    if not _has_database(root):
        return (root / INDEX_FOLDER).exists()
    with closing(SqliteDatabase(file)) as database, suppress(DamagedDatabase):
        if not damage(database):
            schema.prepare(database)
            return bool(missing_parts(database))
    return True


def _rebuild(root: Path, now: datetime, fill: Callable[[Place], Copy]) -> Copy:
    """Fill a new database apart, and only then swap it in: a crash must not leave an empty one that opens."""
    file, notes = root / DATABASE_FILE, root / NOTES_FOLDER
    with writing_to(root), scratch_in(root) as scratch, closing(SqliteDatabase(file)) as live, live.exclusive():
        notes.mkdir(exist_ok=True)
        kept_copy = _keep_a_copy(root, now) if _has_database(root) else None
        with closing(SqliteDatabase(scratch / DATABASE_FILE)) as draft:
            schema.prepare(draft)
            done = fill(Place(root, draft, notes, is_live=False))
        # A journal that stayed would be replayed into the new file.
        for suffix in ("-wal", "-shm"):
            (root / f"{DATABASE_FILE}{suffix}").unlink(missing_ok=True)
        draft.path.replace(file)
        sync_name(file)
        transaction.settle_staged(live, root, notes)
    return done.model_copy(update={"replaced": str(kept_copy)}) if kept_copy else done


def _keep_a_copy(root: Path, now: datetime) -> Path:
    """No backup can be taken of a damaged database, so its files are kept as they are."""
    kept_copy = restoring.free_name(root, now)
    shutil.copytree(root / NOTES_FOLDER, kept_copy / NOTES_FOLDER, symlinks=True)
    for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal", SETTINGS_FILE):
        with suppress(FileNotFoundError):
            shutil.copy2(root / name, kept_copy)
    return kept_copy


class WholeOperations(Operations):
    def _place(self) -> "Place":
        """With the notes that were edited by hand taken in."""
        from legajo.upkeep.place import Place

        self._services.notebook.scan(self._caller.scope())
        return Place(self._services.root, self._services.database, self._services.notes_folder)

    def _require_everything(self) -> None:
        if not self._caller.unrestricted:
            raise Forbidden(f"This covers the whole workspace, and {self._caller.name} sees only a part of it.")


class CopyOperations(WholeOperations):
    @operation("admin", writes=False, local=True)
    def backup(self, path: str | Path) -> Copy:
        """Write one file at `path`, with everything as it is at one moment, while others go on writing.

        Given a folder, it makes a dated file in it.
        """
        from legajo.upkeep import backup

        self._require_everything()
        place, file = self._place(), _absolute(path)
        place.refuse_among_notes(file)
        if file.is_dir() or str(path).endswith(("/", "\\")):
            file /= f"legajo-{self._now():%Y%m%d-%H%M%S}.zip"
        with place.database.snapshot() as connection:
            return Copy(target=str(file), counts=backup.write(connection, place, file, self._now()))

    @operation("admin", local=True)
    def restore(self, path: str | Path, *, replace: bool = False) -> Copy:
        """Check the backup at `path` and put it in place. With `replace`, what is here is kept in `.replaced/` first.

        The workspace keeps its keys, its revocations and what it has forgotten. The backup's settings take effect when
        it is next opened.
        """

        self._require_everything()
        root, url = self._services.root, self._services.settings.database
        return restore_into(root, url, _absolute(path), self._now(), replace=replace)

    @operation("admin", writes=False, local=True)
    def export(self, path: str | Path, *, department: str | None = None) -> Copy:
        """Write what the caller sees as JSON Lines and markdown: a folder, or one file if `path` ends in `.zip`."""
        from legajo.upkeep import export

        place, scope, target = self._place(), self._caller.scope(department), _absolute(path)
        place.refuse_among_notes(target)
        with place.database.snapshot() as connection:
            return Copy(target=str(target), counts=export.write(connection, scope, target, self._now()))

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
        return restoring.read(_absolute(path), self._place())

    @operation("admin", writes=False, local=True)
    def migrate(self, to: str | Path, *, replace: bool = False) -> Copy:
        """Copy everything to the PostgreSQL URL or folder in `to`, and check the copy. The original is left as it is.

        `replace` allows a destination that already holds a workspace.
        """

        self._require_everything()
        return migrate_between(self._place(), str(to), self._now(), replace=replace)


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


class DoctorOperations(WholeOperations):
    @operation("admin", writes=False, lane="bulk")
    def doctor(self) -> list[Diagnosis]:
        """Check the settings, database, notes, bases, index and models, and say how to fix what is wrong."""
        self._require_everything()
        return list(_of_services(self._services))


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


class ForgettingOperations(WholeOperations):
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
            keys.clear_replies(tx.connection)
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


class UpkeepOperations(CopyOperations, ForgettingOperations, DoctorOperations, NoteFileOperations):
    pass
