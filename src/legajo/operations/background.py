"""What a long-running process does between requests."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from sqlalchemy import func, select

from legajo.config import DATABASE_FILE
from legajo.core.dates import parse_time
from legajo.core.files import is_skipped
from legajo.errors import LegajoError, collecting
from legajo.operations import keys
from legajo.operations.learning import LearningOperations
from legajo.operations.operation import Operations
from legajo.storage.tables import changes

COMPARED_A_TICK = 20
TICK_SECONDS = 1.0
SCHEDULE_SECONDS = 60.0
SCAN_SECONDS = 300.0
STOP_SECONDS = 5.0
_log = logging.getLogger("legajo")


class _Stopping(Exception):
    """Leaves a long job between two of its commits."""


class Background:
    """Warms the models, follows the files, embeds what is written and consolidates on schedule, while it is entered.

    `ready` turns true once the models have been loaded, or have failed to. Failures go to the `legajo` logger.
    """

    def __init__(self, workspace: Operations) -> None:
        self.ready = False
        self._services = workspace._services
        self._learning = LearningOperations(workspace._services, workspace._caller)
        self._stop = threading.Event()
        self._indexed: int | None = None
        self._failures: dict[str, str] = {}
        jobs = {
            "indexing": (self._index, TICK_SECONDS),
            "watching": (self._watch, 5 * TICK_SECONDS),
            "scanning": (self._scan, SCAN_SECONDS),
            "consolidating": (self._run_schedule, SCHEDULE_SECONDS),
        }
        self._threads = [
            threading.Thread(target=self._repeat, args=(name, *job), name=f"legajo-{name}", daemon=True)
            for name, job in jobs.items()
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _repeat(self, name: str, job: Callable[[], None], seconds: float) -> None:
        while not self._stop.is_set():
            try:
                with collecting():
                    job()
                self._failures.pop(name, None)
            except _Stopping:
                return
            except Exception as error:  # noqa: BLE001 - it is logged, and the job must outlive it
                if self._failures.get(name) != str(error):
                    unexpected = not isinstance(error, LegajoError | OSError)
                    _log.error("While %s: %s", name, error, exc_info=unexpected)
                self._failures[name] = str(error)
            self._stop.wait(seconds)

    def _leave_if_stopping(self, *progress: object) -> None:
        if self._stop.is_set():
            raise _Stopping

    def _index(self) -> None:
        if not self.ready:
            try:
                self._services.searcher.models.warm()
            finally:
                self.ready = True
        # The change number also tells of what other processes wrote.
        with self._services.database.read() as connection:
            latest = connection.scalar(select(func.max(changes.c.number)))
        if latest != self._indexed:
            self._leave_if_stopping()
            self._services.searcher.update(self._leave_if_stopping)
            self._services.learn(COMPARED_A_TICK)
            self._indexed = latest

    def _scan(self) -> None:
        self._services.notebook.scan()
        self._services.library.sync(None, self._leave_if_stopping)
        self._indexed = None

    def _run_schedule(self) -> None:
        keys.expire_replies(self._services.database, parse_time(self._services.clock()))
        if report := self._learning._consolidate_if_due():
            _log.info("%s", report)

    def _watch(self) -> None:
        from watchfiles import watch

        while not self._stop.is_set() and (watched := self._watched()):
            batches = watch(
                *watched,
                watch_filter=lambda _, path: self._matters(Path(path), list(watched)),
                stop_event=self._stop,
                rust_timeout=int(2000 * TICK_SECONDS),
                yield_on_timeout=True,
                ignore_permission_denied=True,
            )
            for number, changed in enumerate(batches):
                # The first scan finds what changed before the watch was in place.
                if changed or number == 0:
                    self._scan()
                if self._watched() != watched:
                    break

    def _watched(self) -> dict[Path, int]:
        """With each one's inode: a watch is lost when an editor replaces the file."""
        paths = [self._services.notes_folder, *self._services.library.followed()]
        return {path: path.stat().st_ino for path in paths if path and path.exists()}

    def _matters(self, path: Path, watched: list[Path]) -> bool:
        if path.parent == self._services.root and path.name.startswith(DATABASE_FILE):
            return False
        inside = (path.relative_to(top) for top in watched if path.is_relative_to(top))
        return any(not any(map(is_skipped, relative.parts)) for relative in inside)
