"""A backup: one zip file with a database, the notes and a manifest."""

import codecs
import hashlib
import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import Connection, inspect

from legajo.config import DATABASE_FILE, NOTES_FOLDER, SETTINGS_FILE
from legajo.core.files import sync_name
from legajo.errors import InvalidInput, LimitExceeded
from legajo.storage import schema
from legajo.storage.database import DamagedDatabase, Database, SqliteDatabase
from legajo.storage.schema import FORMAT_VERSION
from legajo.upkeep import place as rows
from legajo.upkeep import upgrades
from legajo.upkeep.place import (
    Place,
    damage,
    inside,
    missing_parts,
    note_texts,
    portable,
    refuse_to_overwrite,
    scratch_in,
    writing_to,
)

NAME = "manifest.json"
MAX_BYTES = 100_000_000
Kind = Literal["backup", "export"]
Entry = Path | zipfile.Path
_COMMANDS = {"backup": "restore", "export": "import"}

_CHUNK_BYTES = 1 << 20


class Manifest(BaseModel):
    legajo: Kind
    format: str
    created_at: datetime
    counts: dict[str, int]
    last_ids: dict[str, Annotated[int, Field(ge=0, lt=2**31)]] = {}
    sha256: dict[str, str] = {}


def read(top: Entry, source: Path, kind: Kind) -> Manifest:
    try:
        with (top / NAME).open("rb") as file:
            manifest = Manifest.model_validate_json(file.read(MAX_BYTES).removeprefix(codecs.BOM_UTF8))
    except (FileNotFoundError, ValidationError) as error:
        raise InvalidInput(
            f"{source} is not a Legajo {kind}: it has no readable {NAME}. Name what `legajo {kind}` wrote."
        ) from error
    if manifest.legajo != kind:
        raise InvalidInput(
            f"{source} was made by `legajo {manifest.legajo}`. Use `legajo {_COMMANDS[manifest.legajo]}`."
        )
    if manifest.format > FORMAT_VERSION:
        raise InvalidInput(
            f"{source} has format {manifest.format}, from a newer Legajo; this one reads up to {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Legajo to read it."
        )
    return manifest


@contextmanager
def opened_zip(source: Path, kind: Kind) -> Iterator[zipfile.ZipFile]:
    try:
        archive = zipfile.ZipFile(source)
    except OSError as error:
        raise InvalidInput(f"Cannot read {source}: {error.strerror}. Name what `legajo {kind}` wrote.") from error
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise damaged(source, kind, "it is cut short, or is no zip file") from error
    with archive:
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise InvalidInput(f"{source} is encrypted. Pack it again without a password.")
        try:
            yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise damaged(source, kind, str(error)) from error


def damaged(source: Path, kind: Kind, cause: str) -> InvalidInput:
    return InvalidInput(f"{source} is not a whole Legajo {kind}: {cause}. Nothing was changed. Use another {kind}.")


@dataclass(frozen=True)
class Unpacked:
    """A backup that has passed every check."""

    place: Place
    settings: str | None


def write(source: Connection, place: Place, path: Path, now: datetime) -> dict[str, int]:
    """`source` must see one moment. The notes are taken from it, so they agree with their records."""
    refuse_to_overwrite(path)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(path.parent) as scratch:
            with closing(SqliteDatabase(scratch / DATABASE_FILE)) as copy:
                schema.prepare(copy)
                with copy.write() as target:
                    counts = rows.copy(source, target)
            draft = scratch / "backup.zip"
            draft.touch(0o600)
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    sums = {name: _pack(archive, name, opened) for name, opened in _entries(source, place, copy.path)}
                    listed = Manifest(
                        legajo="backup", format=schema.FORMAT_VERSION, created_at=now, counts=counts, sha256=sums
                    )
                    archive.writestr(NAME, listed.model_dump_json(indent=2, exclude_defaults=True))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
            sync_name(path)
    return counts


@contextmanager
def unpacked(path: Path, root: Path) -> Iterator[Unpacked]:
    """Checks the backup in a scratch folder on the disk of `root`, and brings it to this release's format."""
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    with writing_to(root), scratch_in(nearest) as scratch:
        _extract(path, scratch)
        with closing(SqliteDatabase(scratch / DATABASE_FILE)) as database:
            _check(database, path)
            yield Unpacked(Place(scratch, database, scratch / NOTES_FOLDER), portable(scratch))


def _entries(source: Connection, place: Place, database: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with database.open("rb") as opened:
        yield DATABASE_FILE, opened
    if (settings := portable(place.root)) is not None:
        yield SETTINGS_FILE, io.BytesIO(settings.encode())
    for name, content in note_texts(source):
        yield f"{NOTES_FOLDER}/{name}", io.BytesIO(content.encode())
    for file in place.attachments(source):
        with Path(file.path).open("rb") as opened:
            yield f"{NOTES_FOLDER}/{file.name}", opened


def _pack(archive: zipfile.ZipFile, name: str, content: IO[bytes]) -> str:
    with archive.open(name, "w", force_zip64=True) as entry:
        return _pour(content, entry)


def _pour(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()


def _extract(path: Path, scratch: Path) -> None:
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Name a backup's .zip file or, for an export, use `legajo import`.")
    with opened_zip(path, "backup") as archive:
        sums = read(zipfile.Path(archive), path, "backup").sha256
        if missing := {DATABASE_FILE, *sums} - (sums.keys() & set(archive.namelist())):
            raise damaged(path, "backup", f"it lacks {min(missing)}")
        # It is unpacked, and then copied into place.
        needed = 2 * sum(archive.getinfo(name).file_size for name in sums)
        if needed > shutil.disk_usage(scratch).free:
            raise LimitExceeded(f"Restoring {path} needs {needed / 1e6:,.0f} MB free in {scratch.parent}. Make room.")
        for name, expected in sums.items():
            file = inside(scratch, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as entry, file.open("wb") as extracted:
                if _pour(entry, extracted) != expected:
                    raise damaged(path, "backup", f"{name} does not match its checksum")


def _check(database: Database, path: Path) -> None:
    try:
        faults = damage(database)
        with database.read() as connection:
            if not inspect(connection).has_table(schema.VERSION_TABLE):
                faults.append("it has no format version")
        if not faults:
            schema.prepare(database)
            faults = missing_parts(database)
        if not faults:
            with database.write() as connection:
                upgrades.finish(connection)
    except DamagedDatabase as error:
        raise damaged(path, "backup", "its database cannot be opened") from error
    if faults:
        raise damaged(path, "backup", f"its database is damaged ({faults[0]})")
