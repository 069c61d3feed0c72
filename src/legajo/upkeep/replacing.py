"""Making one workspace hold what another holds, as `restore` and `migrate` do."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, select

from legajo.access import Scope
from legajo.errors import Conflict
from legajo.files import replace_file
from legajo.memory.notebook import Notebook
from legajo.notices import notify
from legajo.storage.tables.knowledge import origins
from legajo.upkeep import backup, rows, settings_file
from legajo.upkeep.place import REPLACED_FOLDER, Place, inside, keep_unreachable, writing_notes, writing_to
from legajo.upkeep.records import Copy


def fill(
    source: Place,
    target: Place,
    now: datetime,
    *,
    replace: bool,
    settings: str | None = None,
    adjust: Callable[[Connection], None],
) -> Copy:
    """In one transaction, so that the processes that have `target` open see the old records or the new."""
    if replace:  # so that edits made by hand are in what is kept
        Notebook(target.database, target.notes_folder, lambda: now).scan(Scope())
    with (
        writing_to(target.root),
        source.database.snapshot() as reading,
        ExitStack() as past_the_commit,
        target.database.write() as writing,
    ):
        occupied = rows.holds_records(writing) or bool(target.note_files())
        if occupied and not replace:
            raise not_empty(target.label)
        kept = None
        if occupied or (settings is not None and (settings_file.portable(target.root) or settings) != settings):
            kept = free_name(target.root, now, ".zip")
            backup.write(writing, target, kept, now)
        counts = rows.copy(reading, writing)
        adjust(writing)
        keep_unreachable(writing, target.root)
        past_the_commit.enter_context(writing_notes(writing, target))
        _carry_attachments(reading, source, target)
        if settings is not None:
            settings_file.install(target.root, settings)
    return Copy(target=target.label, counts=counts, replaced=str(kept) if kept else None)


def anchor_origins(connection: Connection, old_root: Path, new_root: Path) -> None:
    """What was followed inside the old folder goes on being followed there, unless the new one has it too."""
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


def _carry_attachments(reading: Connection, source: Place, target: Place) -> None:
    for file in source.attachments(reading):
        if target.notes_folder is None:
            notify("notes/ has files that are not readable notes, such as images. They are not put in PostgreSQL.")
        else:
            replace_file(inside(target.notes_folder, file.name), Path(file.path).read_bytes())
