"""The parts of one open workspace. Those that only searching needs are made, and imported, on first use."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from legajo.config import DATABASE_FILE, INDEX_FOLDER, NOTES_FOLDER, SETTINGS_FILE, Settings, load_settings
from legajo.core.dates import Clock, parse_time
from legajo.errors import ModelError, StorageError
from legajo.memory.notebook import Notebook
from legajo.storage import migrations, transaction
from legajo.storage.database import Database, PostgresDatabase, SqliteDatabase
from legajo.storage.tables import instructions
from legajo.tasks.report import Tally

if TYPE_CHECKING:
    from legajo.documents.library import Extension, Library
    from legajo.search.model_loader import SearchModels
    from legajo.search.searcher import Searcher

COMPARED_AT_ONCE = 500
COMPARED_BY_A_BRIEF, BACKLOG_FROM = 12, 100
_WAITING = select(instructions.c.id).filter_by(compared=False).order_by(instructions.c.id.desc())
_LAST_COMPARED = select(instructions.c.id).filter_by(compared=True, reviewed=True).order_by(instructions.c.id.desc())


def is_workspace(root: Path) -> bool:
    marks = (DATABASE_FILE, SETTINGS_FILE, NOTES_FOLDER)
    return bool(os.environ.get("LEGAJO_DATABASE")) or any((root / mark).exists() for mark in marks)


def _refuse_lost_database(root: Path) -> None:
    """Opening would make an empty one, and the loss would pass unnoticed."""
    file = root / DATABASE_FILE
    if (root / INDEX_FOLDER).exists() and not (file.exists() and file.stat().st_size):
        raise StorageError(
            f"{file} is missing or empty, though this workspace has been used. Restore a backup with "
            f"`legajo restore FILE --replace`, or delete {INDEX_FOLDER}/ to go on with the notes alone."
        )


class Services:
    def __init__(self, root: Path, clock: Clock, settings: Settings | None = None) -> None:
        self.root = root
        self.clock = clock
        self.settings = settings or load_settings(root)
        self.database: Database
        if self.settings.database:
            self.notes_folder = None
            self.database = PostgresDatabase(self.settings.database)
        else:
            self.notes_folder = root / NOTES_FOLDER
            try:
                self.notes_folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise StorageError(
                    f"Cannot make a workspace in {root}: {error.strerror}. Use another folder."
                ) from error
            _refuse_lost_database(root)
            self.database = SqliteDatabase(root / DATABASE_FILE)
        if migrations.prepare(self.database):
            from legajo.upkeep.restoring import finish_upgrade

            finish_upgrade(self.database)
        if transaction.settle_staged(self.database, root, self.notes_folder):  # a restore was cut short
            self.settings = settings or load_settings(root)
        if any(root.glob(".legajo-*/")):
            from legajo.upkeep.place import sweep_scratch

            sweep_scratch(root)
        self.notebook = Notebook(self.database, self.notes_folder, clock)
        self.tally = Tally()
        self.checks: dict[str, Callable[..., Any]] = {}
        self._searcher: Searcher | None = None
        self._models: SearchModels | None = None
        self._making = threading.RLock()
        self._rewording = ThreadPoolExecutor(1, thread_name_prefix="legajo-rewording")

    @cached_property
    def extension(self) -> "Extension":
        """What a field of work adds to documents. Law is the only one, and acts on the documents that are laws."""
        from legajo.legal.laws import LegalExtension

        return LegalExtension()

    @cached_property
    def library(self) -> "Library":
        from legajo.documents.library import Library

        return Library(self.database, self.root, self.clock, self.extension)

    @property
    def models(self) -> "SearchModels":
        """The local models, each loaded when it is first asked for. Using them opens no index."""
        with self._making:
            if self._models is None:
                from legajo.search.model_loader import SearchModels

                self._models = SearchModels(self.settings)
            return self._models

    @property
    def searcher(self) -> "Searcher":
        with self._making:
            if self._searcher is None:
                from legajo.documents import library
                from legajo.memory import kinds
                from legajo.search import graph
                from legajo.search.analysis import Analyser
                from legajo.search.index.location import locate_index
                from legajo.search.searcher import Searcher
                from legajo.tasks import store

                sources = kinds.sources() | library.sources(self.extension) | store.SOURCES | graph.SOURCES
                location = locate_index(self.root, self.database, Analyser(self.settings.languages), sources)
                self._searcher = Searcher(location, self.models, self.database)
            return self._searcher

    def scan(self) -> None:
        """Notice the files that were edited by hand."""
        self.notebook.scan()
        self.library.scan()

    def learn(self, limit: int = COMPARED_AT_ONCE) -> None:
        """Compare the instructions that are waiting with the rules before them. With none, no model is loaded."""
        with self.database.read() as connection:
            if not connection.scalar(_WAITING.limit(1)):
                return
        from legajo.learning.comparison import compare_pending

        compare_pending(self.database, self.searcher, parse_time(self.clock()), limit)

    def learn_for_a_brief(self) -> None:
        """Compare the newest few. An import's backlog is left to upkeep, or it would slow every brief for hours."""
        with self.database.read() as connection:
            waiting = connection.scalars(_WAITING.limit(BACKLOG_FROM)).all()
            if len(waiting) == BACKLOG_FROM:
                last = connection.scalar(_LAST_COMPARED.limit(1)) or 0
                waiting = [each for each in waiting if each > last]
        if waiting:
            self.learn(min(len(waiting), COMPARED_BY_A_BRIEF))

    def reword_later(self) -> None:
        """Have the language model, if there is one, reword the newest instructions. Nobody waits for it."""
        if self.settings.llm.model:
            self._rewording.submit(self._reword)

    def _reword(self) -> None:
        from legajo.learning.prompts import reword_pending

        # The person's own words serve until the next correction or consolidation tries again.
        with suppress(ModelError):
            reword_pending(self.database, self.settings.llm, parse_time(self.clock()))

    def close(self) -> None:
        self._rewording.shutdown()
        if self._searcher is not None:
            self._searcher.location.close()
        self.database.close()
