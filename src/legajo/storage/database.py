"""One database, SQLite or PostgreSQL, with many readers and one writer at a time."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from legajo.errors import ConfigError, StorageError

WRITE_WAIT_SECONDS = 120
_dump_json = partial(json.dumps, ensure_ascii=False)


class DamagedDatabase(StorageError):
    """The file is not a whole SQLite database."""


class Database:
    """Writers take turns, so change numbers are committed in order and a read-then-write never races."""

    def __init__(self, engine: Engine, label: str) -> None:
        self.engine = engine
        self.label = label

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._translating_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is committed on leaving, or rolled back by an exception."""
        with self._translating_errors(), self._turn_to_write() as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def _turn_to_write(self) -> AbstractContextManager[Connection]:
        raise NotImplementedError

    def _explain(self, cause: BaseException) -> StorageError:
        raise NotImplementedError

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise StorageError(f"Another process has kept {self.label} locked for too long. Try again.") from error
        except exc.DBAPIError as error:
            raise self._explain(error.orig or error) from error
        except (OSError, sqlite3.Error) as error:
            raise self._explain(error) from error


class SqliteDatabase(Database):
    def __init__(self, path: Path, synchronous: Literal["FULL", "NORMAL"] = "FULL") -> None:
        url = URL.create("sqlite", database=str(path))
        connect_args = {"timeout": WRITE_WAIT_SECONDS, "isolation_level": None}
        engine = create_engine(url, connect_args=connect_args, max_overflow=-1, json_serializer=_dump_json)
        super().__init__(engine, str(path))
        self.path = path
        self._threads = threading.RLock()
        # SQLite before 3.51.3 can damage a WAL file when a checkpoint meets another process's commit.
        self._processes = FileLock(path.with_name(f".{path.name}.lock"), timeout=WRITE_WAIT_SECONDS)

        @event.listens_for(engine, "connect")
        def prepare(connection: sqlite3.Connection, _: Any) -> None:
            if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                with self.exclusive():
                    connection.execute("PRAGMA journal_mode = WAL")
            for pragma in (f"synchronous = {synchronous}", "foreign_keys = ON", "secure_delete = ON"):
                connection.execute(f"PRAGMA {pragma}")

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep every other writer out, in this process and in others."""
        with self._threads, self._processes.acquire(poll_interval=0.002):
            yield

    @contextmanager
    def _turn_to_write(self) -> Iterator[Connection]:
        with self.exclusive(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _explain(self, cause: BaseException) -> StorageError:
        if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DamagedDatabase(f"{self.label} is damaged ({cause}). Restore a backup with `legajo restore`.")
        return StorageError(
            f"Could not use {self.label}: {cause}. What was stored is whole. "
            "Check that the disk has room and that the folder can be written to."
        )


class PostgresDatabase(Database):
    """`lock` numbers the advisory lock on which this database's writers take turns."""

    def __init__(self, address: str, lock: int = 1) -> None:
        try:
            url = make_url(address)
            if url.get_backend_name() not in ("postgresql", "postgres"):
                raise ValueError(url.get_backend_name())
            engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                max_overflow=40,
                json_serializer=_dump_json,
                connect_args={"connect_timeout": 10},
            )
        except (exc.ArgumentError, ValueError) as error:
            raise ConfigError('"database" must look like postgresql://user:password@host/name.') from error
        except ImportError as error:
            raise ConfigError("PostgreSQL needs an extra: pip install 'legajo[postgres]'.") from error
        super().__init__(engine, url.render_as_string(hide_password=True))
        self._lock = lock

    @contextmanager
    def _turn_to_write(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(0x4C474A4F, self._lock)))
            yield connection

    def _explain(self, cause: BaseException) -> StorageError:
        reason = str(cause).strip().partition("\n")[0]
        return StorageError(f"Could not use {self.label}: {reason}. Check that the server is up, and try again.")
