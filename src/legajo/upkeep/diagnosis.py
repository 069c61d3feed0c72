"""The checks that `doctor` runs. Each yields what it found, and may raise a `LegajoError`, which is a fault too."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from croniter import croniter
from sqlalchemy import func, select

from legajo.config import DATABASE_FILE, INDEX_FOLDER, ChatSettings, Settings
from legajo.core.access import Scope
from legajo.documents import catalogue
from legajo.documents.library import Library
from legajo.errors import LegajoError, ModelError, collecting
from legajo.gate import run
from legajo.memory.notebook import Notebook
from legajo.search.analysis import Analyser
from legajo.search.index.catalog import DamagedIndex, slots
from legajo.search.index.index import Index
from legajo.search.index.location import IndexLocation
from legajo.search.model_loader import SearchModels
from legajo.storage import tables
from legajo.storage.database import Database
from legajo.storage.migrations import FORMAT_VERSION
from legajo.storage.tables import facts
from legajo.storage.transaction import get_fact
from legajo.upkeep.forgetting import UNSCRUBBED
from legajo.upkeep.place import REPLACED_FOLDER, SCRATCH_PREFIX, Place, damage, missing_parts, sweep_scratch

Found = Iterator[tuple[Literal["ok", "warning", "fault"], str]]
LOW_DISK_BYTES = 200_000_000
MAX_LISTED = 20


def of_settings(settings: Settings, root: Path) -> Found:
    run.configured(settings.gate.checks, root)
    Analyser(settings.languages)
    if not croniter.is_valid(settings.consolidation.schedule):
        yield "fault", 'consolidation.schedule is no cron schedule. Sundays at 06:00 UTC is "0 6 * * 0".'
        return
    if settings.gate.judge and not settings.llm.model:
        yield "warning", "gate.judge is on, and there is no model to judge. Set model under [llm]."
    yield "ok", "The settings are valid."


def of_database(place: Place) -> Found:
    if faults := damage(place.database) or missing_parts(place.database):
        yield "fault", f"{place.database.label} is damaged: {faults[0]}. Restore a backup with `legajo restore`."
        return
    with place.database.write() as connection:
        unscrubbed = get_fact(connection, UNSCRUBBED)
        # Changes nothing, and fails where nothing could be changed.
        connection.execute(facts.update().where(facts.c.name == "identity").values(name="identity"))
    yield "ok", f"{place.database.label} has format {FORMAT_VERSION}, is whole and can be written to."
    if unscrubbed:
        yield "fault", "A `forget` was cut short, and its text may still be on disk. Run `legajo forget --yes`."
    if place.notes_folder and (free := shutil.disk_usage(place.root).free) < LOW_DISK_BYTES:
        yield "warning", f"The disk has {free / 1e6:.0f} MB left. Make room."
    for folder in place.notes_folder.glob(f"{SCRATCH_PREFIX}*") if place.notes_folder else ():
        yield (
            "fault",
            f"An earlier release's restore was cut short. Restore again with --replace, then delete {folder}.",
        )
    for path, what in _other_copies(place):
        yield "warning", f"{path} holds {what}, which `forget` does not reach. Delete it when you are sure."


def _other_copies(place: Place) -> Iterator[tuple[Path, str]]:
    if any((kept := place.root / REPLACED_FOLDER).glob("*")):
        yield kept, "replaced records"
    sweep_scratch(place.root)
    for scratch in filter(Path.is_dir, place.root.glob(f"{SCRATCH_PREFIX}*")):
        yield scratch, "a copy that is being made or was cut short"
    if place.notes_folder is None:
        for path in filter(Path.exists, (place.root / DATABASE_FILE, place.root / INDEX_FOLDER)):
            yield path, "text from before the move to PostgreSQL"


def of_notes(notebook: Notebook, database: Database) -> Found:
    with collecting() as skipped:
        notebook.scan(Scope())
    for notice in skipped[:MAX_LISTED]:
        yield "warning", notice
    with database.read() as connection:
        count = connection.scalar(select(func.count(tables.notes.c.content)))
    yield "ok", f"Notes: {count:,}."


def of_bases(library: Library, database: Database, settings: Settings) -> Found:
    library.sync()
    for path in library.followed():
        if not os.access(path, os.R_OK):
            yield "fault", f"The followed path {path} cannot be reached. Put it back, or run `legajo base remove`."
    with database.read() as connection:
        failed = catalogue.listed(connection, Scope(), tables.documents.c.error.is_not(None))
        names = set(connection.scalars(select(tables.bases.c.name)))
        count = connection.execute(select(func.count(tables.documents.c.id))).scalar_one()
    for document in failed[:MAX_LISTED]:
        yield "warning", f"{document.ref} could not be read. {document.error}"
    if len(failed) > MAX_LISTED:
        yield "warning", f"{len(failed) - MAX_LISTED:,} more files could not be read. `legajo sync` lists them all."
    wanted = {*settings.bases, *(base for agent in settings.agents.values() for base in agent.bases)}
    for name in sorted(wanted - names):
        yield "warning", f'The settings name a base "{name}" that does not exist. Run `legajo add {name} PATH`.'
    yield "ok", f"Bases: {len(names):,}. Documents: {count - len(failed):,}."


def of_index(location: IndexLocation, settings: Settings) -> Found:
    """Check the index, and repair it: it holds nothing of its own."""
    runs = 0

    def count(index: Index) -> tuple[int, int]:
        nonlocal runs
        runs += 1
        index.catch_up()
        if faults := damage(index.database):
            raise DamagedIndex(f"{index.database.label} is damaged ({faults[0]}).")
        index.requeue_lost_vectors()
        used = select(func.count(), func.count().filter(slots.c.embedder == "")).where(slots.c.kind != "")
        with index.database.read() as connection:
            passages, pending = connection.execute(used).one()
        return passages, pending

    passages, pending = location.use(count)
    if runs > 1:
        yield "warning", "The index was damaged, and has been rebuilt. If it happens again, check the disk."
    if pending and settings.search.mode != "keyword":
        yield "warning", f"{pending:,} passages have no vector yet, and are found by keyword only. Run `legajo sync`."
    yield "ok", f"The index is up to date. Passages: {passages:,}."


def of_models(settings: Settings) -> Found:
    models = SearchModels(settings)
    trials: dict[str, Callable[[], object]] = {}
    if settings.search.mode != "keyword":
        trials[f"The embedder {settings.embedder.model}"] = lambda: models.query_vector("a trial")
    if settings.search.rerank:
        trials[f"The reranker {settings.reranker.model}"] = models.reranker
    if models.has_entailment():
        trials[f"The entailment model {settings.entailment.model}"] = models.entailment
    elif settings.entailment.enabled:
        yield "ok", f"The entailment model {settings.entailment.model} will be downloaded when the gate first needs it."
    for name, trial in trials.items():
        try:
            trial()
        except ModelError as error:
            yield "fault", f"{name} does not work. {error}"
        else:
            yield "ok", f"{name} loads."
    chats = {"llm": settings.llm, **{f"agents.{name}": agent for name, agent in settings.agents.items()}}
    for section, chat in chats.items():
        if chat.model:
            yield from _of_chat_model(section, chat)
    if not any(chat.model for chat in chats.values()):
        yield "ok", "No language model is set. Only chatting needs one: set model under [llm]."


def _of_chat_model(section: str, chat: ChatSettings) -> Found:
    from legajo.models.chat import chat_model

    try:
        chat_model(chat)
    except LegajoError as error:
        yield "fault", f"[{section}] {error}"
    else:
        yield "ok", f"[{section}] {chat.model} is set up. It was not called."
