"""Making a workspace hold what a backup, an export or another workspace holds, and what outlives that."""

import codecs
import json
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import ValidationError
from sqlalchemy import Connection, Table, exc, select

from legajo.config import DATABASE_FILE, INDEX_FOLDER, NOTES_FOLDER, SETTINGS_FILE, describe_invalid
from legajo.core.access import Caller, Scope
from legajo.core.files import replace_file, sync_name
from legajo.documents import catalogue
from legajo.errors import Conflict, InvalidInput, LimitExceeded, notify
from legajo.learning import AUTHOR
from legajo.memory import decisions, events, lessons, notes, playbooks
from legajo.memory.notebook import Notebook
from legajo.storage import migrations, tables, transaction
from legajo.storage.database import DamagedDatabase, Database, PostgresDatabase, SqliteDatabase
from legajo.storage.tables import bases, documents, facts, keys, origins, tombstones
from legajo.storage.tombstones import NameDigest, file_key, record_key
from legajo.storage.transaction import Transaction, batches, get_fact, set_fact
from legajo.tasks import store
from legajo.upkeep import Copy, copies, forgetting, texts, upgrades
from legajo.upkeep.copies import EXPORTED, Entry, file_name, line_of, row_of
from legajo.upkeep.forgetting import UNSCRUBBED
from legajo.upkeep.place import (
    REPLACED_FOLDER,
    Place,
    Values,
    completed,
    copy,
    damage,
    holds_records,
    insert,
    inside,
    keep_unreachable,
    missing_parts,
    names_a_database,
    portable,
    replacing_records,
    scratch_in,
    settle,
    stage_files,
    stream,
    writing_to,
)

SAFEGUARDS_FILE = ".safeguards.json"
"""A folder workspace's second copy of them, since a restore is needed most when the database cannot be read."""

MAX_LINE_BYTES = 1_000_000_000
_RECORDS_TO_A_CHECK = 200

# Taken for a folder, it would put a password in that folder's name.
_MISTYPED_URL = re.compile(r"postgres(ql)?(\+\w+)?:|(host|dbname|user)\s*=|[^/\\:]+:[^/\\@]*@", re.IGNORECASE)


@dataclass(frozen=True)
class Safeguards:
    """The rows of a workspace's keys and tombstones."""

    keys: list[Values]
    tombstones: list[Values]

    @classmethod
    def of(cls, connection: Connection, place: Place) -> Self:
        """Read them from the database or, if that has none, as after it was lost, from the second copy."""
        stored = [list(stream(connection, table)) for table in (keys, tombstones)]
        if place.notes_folder and not any(stored):
            with suppress(FileNotFoundError, json.JSONDecodeError, ValidationError):
                saved = json.loads((place.root / SAFEGUARDS_FILE).read_bytes())
                stored = [[row_of(table, line.encode()) for line in saved[table.name]] for table in (keys, tombstones)]
        return cls(*stored)

    def keep_keys(self, tx: Transaction, *, live: bool) -> None:
        """Put the keys among records that replaced theirs. Without `live`, those that the records lack are revoked.

        Even a revoked key makes a server ask for one.
        """
        connection = tx.connection
        incoming = {row.digest: row for row in connection.execute(select(keys))}
        for key in self.keys:
            if (same := incoming.get(key["digest"])) is not None:
                revoked_at = same.revoked_at or key["revoked_at"]
                connection.execute(keys.update().filter_by(id=same.id).values(revoked_at=revoked_at))
                continue
            revoked_at = key["revoked_at"] or (None if live else tx.now)
            if revoked_at is None:  # two keys in use cannot share a name
                namesake = keys.update().filter_by(name=key["name"], revoked_at=None)
                connection.execute(namesake.values(revoked_at=tx.now))
            values = {name: value for name, value in key.items() if name != "id"}
            connection.execute(keys.insert(), values | {"revoked_at": revoked_at})

    def forget_again(self, tx: Transaction, place: Place) -> int | None:
        """Forget, in records that were just put in, what was forgotten after they were copied.

        Returns how many records went, or None if nothing has been forgotten since.
        """
        connection = tx.connection
        present = set(connection.scalars(select(tombstones.c.uuid)))
        newer = [row for row in self.tombstones if row["uuid"] not in present]
        if not newer:
            return None
        # The notes' files are still those of the records that were replaced.
        place = Place(place.root, place.database, None)
        refs = _marked(connection, {row["key"] for row in newer})
        gone = forgetting.forget(tx, place, forgetting.Request(Caller(tx.author), refs)).refs
        for row in newer:
            if row["key"] == forgetting.NAME_KEY:
                caller = Caller(tx.author, departments=row["departments"], bases=row["bases"])
                name = NameDigest(row["name"], row["name_words"])
                named = _mentioning(connection, caller, name)
                gone += forgetting.forget(tx, place, forgetting.Request(caller, named, name)).refs
        insert(connection, tombstones, newer)
        return len(gone)


def save_safeguards(place: Place) -> None:
    """Bring the second copy up to date. Call it after a write that changed the keys or the tombstones."""
    if place.notes_folder is None:
        return
    with writing_to(place.root), place.database.write() as connection:
        lines = {
            table.name: [line_of(table, row).decode() for row in stream(connection, table)]
            for table in (keys, tombstones)
        }
        if any(lines.values()):
            replace_file(place.root / SAFEGUARDS_FILE, json.dumps(lines).encode())


def finish_upgrade(database: Database) -> None:
    """Bring the records of an earlier format up to date, and give a folder workspace its safeguards."""
    with database.write() as connection:
        upgrades.finish(connection)
    if isinstance(database, SqliteDatabase):
        root = database.path.parent
        save_safeguards(Place(root, database, root / NOTES_FOLDER))


def _marked(connection: Connection, marks: set[str]) -> list[str]:
    ids = defaultdict(set)
    for kind, table in texts.INDEXED.items():
        stored = connection.execute(select(table.c.id, table.c.uuid))
        ids[kind] = {row.id for row in stored if record_key(row.uuid) in marks}
    # A file that was removed and added again between the backup and the forgetting has another UUID.
    files = connection.execute(select(documents.c.id, documents.c.digest, bases.c.name).join(bases))
    ids["document"] |= {row.id for row in files if file_key(row.name, row.digest) in marks}
    return [item.ref for item in texts.items_in_scope(connection, Scope()) if item.id in ids[item.kind]]


def _mentioning(connection: Connection, caller: Caller, name: NameDigest) -> list[str]:
    """Only the records that the caller could have forgotten."""
    seen = texts.items_in_scope(connection, caller.scope())
    own = {item.ref for item in seen if caller.owns(item.department)}
    return [mention.ref for mention in texts.find(connection, caller.scope(), name) if mention.ref in own]


def read_export(path: Path, place: Place) -> Copy:
    with _opened_export(path) as top, replacing_records(place) as connection:
        listed = copies.read_manifest(top, path, "export")
        if holds_records(connection, EXPORTED) or place.note_files():
            _refuse_unless_imported(connection, top, place)
            notify(f"Every record of {path} is here already. Nothing was added or changed.")
            return Copy(target=place.label, counts={})
        connection.execute(facts.delete())
        counts = {table.name: _load(connection, top, table, listed.counts.get(table.name, 0)) for table in EXPORTED}
        _read_back(connection, path, place)
        settle(connection, listed.last_ids)
        if listed.format < migrations.FORMAT_VERSION:
            set_fact(connection, migrations.AWAITS_UPGRADE, listed.format)
            upgrades.finish(connection)
        keep_unreachable(connection, place.root)
        stage_files(connection, place)
    save_safeguards(place)
    return Copy(target=place.label, counts=counts)


@contextmanager
def _opened_export(path: Path) -> Iterator[Entry]:
    if path.is_dir():
        yield path
    else:
        with copies.opened_zip(path, "export") as archive:
            # Zipping an export's folder by hand puts everything one level down.
            top = zipfile.Path(archive)
            yield next((folder for folder in (top, *top.iterdir()) if (folder / copies.MANIFEST_FILE).exists()), top)


def _rows(top: Entry, table: Table) -> Iterator[Values]:
    name = file_name(table)
    if not (top / name).is_file():
        return
    with (top / name).open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise LimitExceeded(f"{name}, line {number}: a record can take {MAX_LINE_BYTES:,} bytes at most.")
            try:
                if not line.isspace():
                    yield row_of(table, line.removeprefix(codecs.BOM_UTF8))
            except ValidationError as error:
                raise InvalidInput(f"{name}, line {number}: {describe_invalid(error)} Nothing was imported.") from None


def _load(connection: Connection, top: Entry, table: Table, expected: int) -> int:
    try:
        count = insert(connection, table, _rows(top, table))
    except (exc.IntegrityError, exc.DataError) as error:
        cause = str(error.orig).partition("\n")[0]
        raise InvalidInput(f"{file_name(table)} does not fit the rest: {cause}. Nothing was imported.") from error
    if count != expected:
        raise InvalidInput(
            f"{file_name(table)} has {count} records, and {copies.MANIFEST_FILE} says {expected}. "
            "Nothing was imported. Copy the export again or, if you edited it, correct the count."
        )
    return count


def _refuse_unless_imported(connection: Connection, top: Entry, place: Place) -> None:
    """Records cite one another by id, in their text too, so they cannot be given new ones."""
    for table in EXPORTED:
        if "uuid" in table.c:
            present = set(connection.scalars(select(table.c.uuid)))
            if any(row["uuid"] not in present for row in _rows(top, table)):
                raise Conflict(
                    f"{place.label} is not empty, and an export keeps its ids, so the two cannot be merged. "
                    "Nothing was changed. Import it into a new workspace: legajo -C NEW_FOLDER import PATH"
                )


def _read_back(connection: Connection, path: Path, place: Place) -> None:
    """The columns' types say nothing of what is inside their JSON, so each record is read as it will be."""

    def ids(table: Table) -> list[int]:
        return list(connection.scalars(select(table.c.id)))

    for name in connection.scalars(select(tables.notes.c.name)).all():
        inside(place.notes_folder or place.root, name)
        if not name.lower().endswith(notes.NOTE_SUFFIXES):
            raise InvalidInput(f'The note "{name[:200]}" must end in .md. Nothing was imported.')
    try:
        playbooks.ranked(connection, Scope())
        lessons.surest(connection, Scope())
        decisions.newest(connection, Scope())
        for batch in batches(ids(tables.events)):
            events.newest(connection, Scope(), tables.events.c.id.in_(batch))
        for batch in batches(ids(tables.documents), _RECORDS_TO_A_CHECK):
            catalogue.listed(connection, Scope(), tables.documents.c.id.in_(batch))
            catalogue.contents(connection, batch)
        for task_id in ids(tables.tasks):
            store.get(connection, Scope(), task_id)
    except ValidationError as error:
        raise copies.damaged(path, "export", f"in a {error.title}, {describe_invalid(error)[:-1]}") from None
    except (TypeError, ValueError, LookupError) as error:
        raise copies.damaged(path, "export", f"a record has the wrong shape ({error})") from error


def fill(
    source: Place, target: Place, now: datetime, *, replace: bool, is_a_move: bool, settings: str | None = None
) -> Copy:
    """Copy the records in one transaction, so that the processes that have `target` open see the old ones or the new.

    The target keeps its revocations, its need for keys and what it has forgotten.
    """
    if replace:  # so that edits made by hand are in what is kept
        Notebook(target.database, target.notes_folder, lambda: now).scan(Scope())
    with source.database.snapshot() as reading, replacing_records(target) as writing:
        occupied = holds_records(writing) or bool(target.note_files())
        if occupied and not replace:
            raise not_empty(target.label)
        kept = None
        if occupied or (settings is not None and (portable(target.root) or settings) != settings):
            kept = free_name(target.root, now, ".zip")
            copies.write_backup(writing, target, kept, now)
        guards, tx = Safeguards.of(writing, target), Transaction(writing, AUTHOR, now)
        counts = copy(reading, writing)
        guards.keep_keys(tx, live=not is_a_move)
        if (forgotten := guards.forget_again(tx, target)) is not None:
            set_fact(writing, UNSCRUBBED, str(uuid4()))
        forgetting.clear_replies(writing)
        if is_a_move:
            anchor_origins(writing, source.root, target.root)
        keep_unreachable(writing, target.root)
        attachments = list(source.attachments(reading))
        if attachments and target.notes_folder is None:
            notify("notes/ has files that are not readable notes, such as images. They are not put in PostgreSQL.")
        stage_files(writing, target, attachments, completed(target.root, settings))
    if forgotten is not None:
        target.database.scrub()
        with target.database.write() as connection:
            connection.execute(facts.delete().filter_by(name=UNSCRUBBED))
    if forgotten:
        notify(f"Records of the copy that have been forgotten here were left out: {forgotten:,}.")
    save_safeguards(target)
    return Copy(target=target.label, counts=counts, replaced=str(kept) if kept else None)


def anchor_origins(connection: Connection, old_root: Path, new_root: Path) -> None:
    """Go on following in the old folder what was followed there, unless the new one has it too."""
    for origin in connection.execute(select(origins)).all():
        if not (new_root / origin.path).exists():
            this = origins.update().where(origins.c.id == origin.id)
            connection.execute(this.values(path=str(old_root / origin.path)))


def not_empty(label: str) -> Conflict:
    return Conflict(
        f"{label} is not empty. Use an empty one, or add --replace: what it holds is then kept in {REPLACED_FOLDER}/."
    )


def free_name(root: Path, now: datetime, suffix: str = "") -> Path:
    names = (root / REPLACED_FOLDER / f"{now:%Y%m%d-%H%M%S}-{number}{suffix}" for number in count(1))
    return next(name for name in names if not name.exists())


def restore_into(root: Path, url: str | None, file: Path, now: datetime, *, replace: bool) -> Copy:
    """Restore a backup into the database at `url`, or else the folder's own, and never into the one it came from."""
    with copies.unpacked(file, root) as checked:

        def fill_from_backup(target: Place) -> Copy:
            return fill(checked.place, target, now, replace=replace, is_a_move=False, settings=checked.settings)

        if url or not _is_lost(root):
            with _opened(root, url) as target:
                return fill_from_backup(target)
        if not replace and _has_database(root):
            raise not_empty(str(root))
        return _rebuild(root, now, fill_from_backup)


def migrate_between(source: Place, to: str, now: datetime, *, replace: bool) -> Copy:
    url = to if "://" in to else None
    if not url and (not to.strip() or _MISTYPED_URL.match(to.strip())):
        raise InvalidInput("Say where to: a folder, or postgresql://user:password@host/name.")
    root = source.root if url else Path(to).expanduser().resolve()
    if not url:
        source.refuse_among_notes(root)
    repointed = not url and names_a_database(root)
    if repointed and not replace:
        raise not_empty(str(root))
    with _opened(root, url) as target:
        # One database can have many URLs.
        if _identity(target) == _identity(source) if url else target.label == source.label:
            raise InvalidInput(f"{target.label} is this same workspace. Name another folder or database.")

        done = fill(source, target, now, replace=replace, is_a_move=True)
        if repointed:  # a folder that still named a database would not use its own
            kept = free_name(root, now, ".toml")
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
            if migrations.prepare(place.database):
                finish_upgrade(place.database)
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
            migrations.prepare(database)
            return bool(missing_parts(database))
    return True


def _rebuild(root: Path, now: datetime, fill: Callable[[Place], Copy]) -> Copy:
    """Fill a new database apart, and only then swap it in: a crash must not leave an empty one that opens."""
    file, notes = root / DATABASE_FILE, root / NOTES_FOLDER
    with writing_to(root), scratch_in(root) as scratch, closing(SqliteDatabase(file)) as live, live.exclusive():
        notes.mkdir(exist_ok=True)
        kept_copy = _keep_a_copy(root, now) if _has_database(root) else None
        with closing(SqliteDatabase(scratch / DATABASE_FILE)) as draft:
            migrations.prepare(draft)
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
    kept_copy = free_name(root, now)
    shutil.copytree(root / NOTES_FOLDER, kept_copy / NOTES_FOLDER, symlinks=True)
    for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal", SETTINGS_FILE):
        with suppress(FileNotFoundError):
            shutil.copy2(root / name, kept_copy)
    return kept_copy
