"""One database, SQLite or PostgreSQL, with many readers and one writer at a time.

With `secure_delete`, SQLite zeroes what is deleted. But when it moves rows between pages it can leave older copies in
the pages' unused middles, and only `VACUUM`, which stops every writer, removes those. So `scrub_texts` first looks for
the text in the file, whose layout is in https://www.sqlite.org/fileformat2.html#b_tree_pages.
"""

import json
import mmap
import re
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, ExceptionContext, create_engine, event, exc, make_url, text

from legajo.errors import ConfigError, LegajoError, LimitExceeded, StorageError, install_line
from legajo.storage.tables import metadata

MAX_FRAGMENTS = 2000
"""Looking for more would take longer than rewriting the file."""
_FILE_HEADER_BYTES = 100
# By the first byte of a page: interior pages, then leaves. Any other page is full, or was zeroed.
_PAGE_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
_WORD = re.compile(r"\w+")

WRITE_WAIT_SECONDS = 120

# Each schema is a workspace, with turns of its own. The keepalives free the turn of a machine that has vanished.
_LOCK = f"""
    SELECT set_config('lock_timeout', '{WRITE_WAIT_SECONDS}s', true),
        set_config('tcp_keepalives_idle', '20', true), set_config('tcp_keepalives_interval', '5', true),
        set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true),
        {{lock}}(hashtext('legajo ' || current_schema()), :lock)
"""
_TAKE_TURN = text(_LOCK.format(lock="pg_advisory_xact_lock"))
_SHARE_TURN = text(_LOCK.format(lock="pg_advisory_xact_lock_shared"))
_NUMBERING_LOCK = 0
_CONNECTION_DEFAULTS = {
    "application_name": "legajo",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
}
_FIX_BY_SQLSTATE = {
    "25006": "It is read-only: connect to the primary server.",
    "42501": "Grant this user CREATE and USAGE on the schema, or make it the database's owner.",
    "42P07": "Something else keeps its tables there. Give Legajo a database or a schema of its own.",
    "53100": "What was stored is whole. Make room on the server's disk.",
}

_SEARCH_PATH_OPTION = re.compile(r"(?<!\S)(?:-c\s*|--)search[_-]path=((?:\\.|\S)*)", re.IGNORECASE)
_SCHEMA_IN_A_PATH = re.compile(r'"(?:[^"]|"")*"|[^,\s]+')
_USE_PATH = "SELECT set_config('search_path', %s, true)"
_FIRST_AND_HOLDER = """
    SELECT quote_ident(current_schema()),
        (SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = to_regclass('legajo_version'))
"""


def may_hold(path: Path, texts: Iterable[str], scratch: Path) -> bool:
    """Return whether the file's unused space may have a word or two of these texts that no row has."""
    fragments = {fragment for text in texts for fragment in _fragments(text)}
    if len(fragments) > MAX_FRAGMENTS:
        return True
    # A copy, page for page: closing a second handle on the file itself would drop this process's locks on it.
    copy = scratch / path.name
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        source.backup(target)
        (page_bytes,) = source.execute("PRAGMA page_size").fetchone()
    with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        unused = b"\0".join(_take_unused(pages, start, page_bytes) for start in range(0, len(pages), page_bytes))
        lowered = unused.lower()
        starts = ((lowered.find(fragment), len(fragment)) for fragment in fragments)
        return any(start >= 0 and pages.find(unused[start : start + length], 0) < 0 for start, length in starts)


def _fragments(text: str) -> Iterable[bytes]:
    """Each word and each two words running, since a name can be made of common words."""
    words = [word.span() for word in _WORD.finditer(text)]
    pairs = [(first[0], second[1]) for first, second in pairwise(words)]
    return (text[start:end].encode().lower() for start, end in words + pairs)


def _take_unused(pages: mmap.mmap, page: int, page_bytes: int) -> bytes:
    """Return what lies between a page's pointers and its cells, and zero it."""
    header = page or _FILE_HEADER_BYTES
    if (header_bytes := _PAGE_HEADER_BYTES.get(pages[header])) is None:
        return b""
    cells, content = int.from_bytes(pages[header + 3 : header + 5]), int.from_bytes(pages[header + 5 : header + 7])
    start, end = header + header_bytes + 2 * cells, page + (content or page_bytes)
    if unused := pages[start:end].strip(b"\0"):
        pages[start:end] = bytes(end - start)
    return unused


_dump_json = partial(json.dumps, ensure_ascii=False)


class DamagedDatabase(StorageError):
    """The file is not a whole SQLite database."""


class Database:
    """Writers take turns, so change numbers are committed in order and a read-then-write never races."""

    def __init__(self, engine: Engine, label: str) -> None:
        self.engine = engine
        self.label = label
        self._threads = threading.RLock()

        @event.listens_for(engine, "handle_error")
        def claim(context: ExceptionContext) -> None:
            vars(context.original_exception)["database"] = self

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._translating_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read in which every statement sees what the first one saw, whatever is written meanwhile."""
        with self._translating_errors(), self.engine.connect() as connection:
            self._begin_snapshot(connection)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk on leaving, or rolled back by an exception."""
        with self._translating_errors(), self._turn_to_write() as connection:
            yield connection

    def write_apart(self, name: str) -> AbstractContextManager[Connection]:
        """A write to rows that are no records. On PostgreSQL it waits only for another of the same name."""
        return self.write()

    def append(self, name: str | None) -> AbstractContextManager[Connection]:
        """A write that only adds records, and calls `number_in_order` before it numbers them.

        On PostgreSQL these share a turn, but for those of the same name. So none may depend on what another adds.
        """
        return self.write()

    def number_in_order(self, connection: Connection) -> None:
        """Keep other appends from taking change numbers until this one has committed."""

    def scrub(self) -> None:
        """Give up the space that deleted rows still take. Never call it inside a read or a write."""
        raise NotImplementedError

    def scrub_texts(self, texts: Iterable[str], scratch: Path) -> None:
        """Leave nothing of these texts, whose rows were deleted. `scratch` is an empty folder to work in."""
        self.scrub()

    def close(self) -> None:
        self.engine.dispose()

    def _begin_snapshot(self, connection: Connection) -> None:
        raise NotImplementedError

    def _turn_to_write(self) -> AbstractContextManager[Connection]:
        raise NotImplementedError

    def _explain(self, cause: BaseException) -> LegajoError:
        raise NotImplementedError

    def _busy(self) -> StorageError:
        return StorageError(f"Another writer or reader has kept {self.label} locked for too long. Try again.")

    @contextmanager
    def _turn_among_threads(self) -> Iterator[None]:
        if not self._threads.acquire(timeout=WRITE_WAIT_SECONDS):
            raise self._busy()
        try:
            yield
        finally:
            self._threads.release()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise self._busy() from error
        except exc.DBAPIError as error:
            cause = error.orig or error
            # While rows are copied, one database's error passes through the other's transaction.
            failed: Database = getattr(cause, "database", self)
            raise failed._explain(cause) from error
        except (OSError, sqlite3.Error) as error:
            raise self._explain(error) from error


class SqliteDatabase(Database):
    def __init__(self, path: Path, synchronous: Literal["FULL", "NORMAL"] = "FULL") -> None:
        url = URL.create("sqlite", database=str(path))
        connect_args = {"timeout": WRITE_WAIT_SECONDS, "isolation_level": None}
        engine = create_engine(
            url, connect_args=connect_args, max_overflow=-1, json_serializer=_dump_json, hide_parameters=True
        )
        super().__init__(engine, str(path))
        self.path = path
        # SQLite before 3.51.3 can damage a WAL file when a checkpoint meets another process's commit.
        self._processes = FileLock(path.with_name(f".{path.name}.lock"), timeout=WRITE_WAIT_SECONDS)

        @event.listens_for(engine, "connect")
        def prepare(connection: sqlite3.Connection, _: Any) -> None:
            if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                with self.exclusive():
                    connection.execute("PRAGMA journal_mode = WAL")
            # On macOS a plain fsync stops at the drive's cache.
            durability = f"synchronous = {synchronous}", "fullfsync = ON"
            for pragma in (*durability, "foreign_keys = ON", "secure_delete = ON", f"journal_size_limit = {16 << 20}"):
                connection.execute(f"PRAGMA {pragma}")

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep every other writer out, in this process and in others."""
        with self._translating_errors(), self._turn_among_threads(), self._processes.acquire(poll_interval=0.002):
            yield

    def scrub(self) -> None:
        with self._translating_errors(), self.engine.connect() as connection, self.exclusive():
            connection.exec_driver_sql("VACUUM")
        self._empty_journal()

    def scrub_texts(self, texts: Iterable[str], scratch: Path) -> None:
        """Rewrite the file, which keeps every writer waiting, only if some of the text is left in it."""
        with self._translating_errors():
            if may_hold(self.path, texts, scratch):
                self.scrub()
            else:
                self._empty_journal()

    def _empty_journal(self) -> None:
        """It has to wait for the reads that are under way, and lets the writers go on meanwhile."""
        deadline = time.monotonic() + WRITE_WAIT_SECONDS
        with self._translating_errors(), closing(sqlite3.connect(self.path, timeout=0.05)) as connection:
            while time.monotonic() < deadline:
                with self.exclusive():
                    busy, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return
                time.sleep(0.1)
        raise self._busy()

    def _begin_snapshot(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @contextmanager
    def _turn_to_write(self) -> Iterator[Connection]:
        # Connect first: the pool's first connection holds up the others, and may itself need the lock.
        with self.engine.connect() as connection, self.exclusive(), connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def _explain(self, cause: BaseException) -> LegajoError:
        if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return DamagedDatabase(f"{self.label} is damaged ({cause}). Restore a backup with `legajo restore`.")
        return StorageError(
            f"Could not use {self.label}: {cause}. What was stored is whole. "
            "Check that the disk has room and that the folder can be written to."
        )


class PostgresDatabase(Database):
    """One schema of a database. `lock` numbers the advisory lock on which its writers take turns."""

    def __init__(self, address: str | URL, lock: int = 1) -> None:
        url = _postgres_url(address)
        try:
            engine = create_engine(
                url.update_query_dict({**_CONNECTION_DEFAULTS, **url.query}),
                # A writer must see what the one before it committed while it waited.
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                # With no ceiling, a thread that holds one connection never waits for a second.
                max_overflow=-1,
                pool_size=10,
                json_serializer=_dump_json,
                hide_parameters=True,
                # A plan kept from when a table was small is slow once it has grown.
                connect_args={"prepare_threshold": None},
            )
        except exc.ArgumentError as error:
            raise _malformed_url() from error
        except ImportError as error:
            raise ConfigError(f"PostgreSQL needs a driver. Run: {install_line('postgres')}") from error
        # The query can hold a password too.
        super().__init__(engine, url.set(drivername="postgresql", query={}).render_as_string(hide_password=True))
        self._lock = lock
        self._schema = ""
        self._named_path: str | None = None

        @event.listens_for(engine, "do_connect")
        def take_search_path(_dialect: Any, _record: Any, _arguments: Any, parameters: dict[str, Any]) -> None:
            # PgBouncer refuses it at the start of a session, and may give each transaction another session.
            options = parameters.pop("options", "")
            for path in _SEARCH_PATH_OPTION.findall(options):
                self._named_path = re.sub(r"\\(.)", r"\1", path)
            if rest := _SEARCH_PATH_OPTION.sub("", options).strip():
                parameters["options"] = rest

        @event.listens_for(engine, "begin")
        def keep_to_schema(connection: Connection) -> None:
            # With a longer path, a table that this workspace lacks would be looked for in another's.
            self._schema = self._schema or self._find_schema(connection)
            connection.exec_driver_sql(_USE_PATH, (self._schema,))

        @event.listens_for(engine, "connect")
        def check_encoding(connection: Any, _: Any) -> None:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise ConfigError(f"{self.label} stores text as {encoding}. Create a database with ENCODING 'UTF8'.")

    def scrub(self) -> None:
        self.vacuum(metadata.tables)

    def vacuum(self, tables: Iterable[str]) -> None:
        with self.read() as connection:
            connection.begin().rollback()  # so that the schema is known
            names = ", ".join(f"{self._schema}.{connection.dialect.identifier_preparer.quote(name)}" for name in tables)
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(f"VACUUM (ANALYZE) {names}")

    def _find_schema(self, connection: Connection) -> str:
        """Return the workspace's schema, quoted: the first that the URL's path names, or else the server's."""
        path = self._named_path or connection.exec_driver_sql("SHOW search_path").scalar_one()
        _, holder = connection.exec_driver_sql(_FIRST_AND_HOLDER).one()
        schema: str | None = None
        for name in _SCHEMA_IN_A_PATH.findall(path):
            connection.exec_driver_sql(_USE_PATH, (name,))
            schema, _ = connection.exec_driver_sql(_FIRST_AND_HOLDER).one()
            if schema or name.strip('"') != "$user":  # the default path names a schema that few users have
                break
        if schema is None:
            raise StorageError(
                f"{self.label} lacks the first schema of the search_path {path}, or this user may not use it. "
                "Create the schema, and grant the user CREATE and USAGE on it."
            )
        if not self._named_path and holder not in (None, schema):
            raise ConfigError(
                f"In {self.label}, the schema {schema} comes first and has no workspace, but {holder} has one. "
                "Say which is meant: end the URL with ?options=-csearch_path%3DSCHEMA."
            )
        return schema

    def _begin_snapshot(self, connection: Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def _turn_to_write(self) -> Iterator[Connection]:
        # Threads queue here, so that they do not each hold a connection while they wait.
        with self._turn_among_threads(), self.engine.begin() as connection:
            connection.execute(_TAKE_TURN, {"lock": self._lock})
            yield connection

    @contextmanager
    def write_apart(self, name: str) -> Iterator[Connection]:
        with self._translating_errors(), self.engine.begin() as connection:
            connection.execute(_TAKE_TURN, {"lock": _lock_named(name)})
            yield connection

    @contextmanager
    def append(self, name: str | None) -> Iterator[Connection]:
        with self._translating_errors(), self.engine.begin() as connection:
            connection.execute(_SHARE_TURN, {"lock": self._lock})
            if name is not None:
                connection.execute(_TAKE_TURN, {"lock": _lock_named(name)})
            yield connection

    def number_in_order(self, connection: Connection) -> None:
        connection.execute(_TAKE_TURN, {"lock": _NUMBERING_LOCK})

    def _explain(self, cause: BaseException) -> LegajoError:
        state = getattr(cause, "sqlstate", None) or ""
        reason = str(cause).strip().partition("\n")[0].rstrip(".")
        if state == "55P03":
            return self._busy()
        if state == "54000":
            return LimitExceeded(f"A name is too long for PostgreSQL: {reason}. Shorten it.")
        fix = _FIX_BY_SQLSTATE.get(state, "Check that the server is up and that the URL is right, and try again.")
        return StorageError(f"Could not use {self.label}: {reason}. {fix}")


def _lock_named(name: str) -> int:
    """A negative number, so it is no lock of a whole database."""
    return -1 - zlib.crc32(name.encode()) // 4


def _postgres_url(address: str | URL) -> URL:
    try:
        url = make_url(address.strip() if isinstance(address, str) else address)
    except (exc.ArgumentError, ValueError):
        raise _malformed_url() from None  # the cause would quote the password
    if url.get_backend_name().lower() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise _malformed_url()
    return url.set(drivername="postgresql+psycopg")


def _malformed_url() -> ConfigError:
    return ConfigError(
        '"database" must look like postgresql://user:password@host/name, with an @ in the password written as %40.'
    )
