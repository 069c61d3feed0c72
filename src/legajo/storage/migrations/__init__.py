"""Bringing a database to this release's format. The steps from one format to the next are in `versions/`."""

from pathlib import Path
from uuid import uuid4

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from legajo.errors import StorageError
from legajo.storage.database import Database
from legajo.storage.tables import metadata
from legajo.storage.transaction import get_fact, set_fact

FORMAT_VERSION = "0002"
VERSION_TABLE = "legajo_version"
AWAITS_UPGRADE = "awaits upgrade"
"""The fact that is set while the tables are of this format, and the records in them of an earlier one."""
_version = Table(VERSION_TABLE, MetaData(), Column("version_num", String(32), primary_key=True))


def prepare(database: Database) -> bool:
    """Create the tables or migrate them, and return whether their records await an upgrade.

    A database from a newer release is refused untouched.
    """
    with database.read() as connection:
        if _checked_version(connection, database) == FORMAT_VERSION:
            return bool(get_fact(connection, AWAITS_UPGRADE))
    with database.write() as connection:
        found = _checked_version(connection, database)
        if found is None:
            # The same tables as the migrations give, without the half second that Alembic takes to import.
            metadata.create_all(connection, checkfirst=False)
            _version.create(connection)
            connection.execute(_version.insert().values(version_num=FORMAT_VERSION))
            renew_identity(connection)
        elif found != FORMAT_VERSION:
            migrate(connection)
            set_fact(connection, AWAITS_UPGRADE, found)
        return bool(get_fact(connection, AWAITS_UPGRADE))


def renew_identity(connection: Connection) -> None:
    """Make every index built so far start again, as it must when the records are replaced."""
    set_fact(connection, "identity", str(uuid4()))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, "head")


def _checked_version(connection: Connection, database: Database) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(select(_version.c.version_num))
    if found is not None and found > FORMAT_VERSION:
        raise StorageError(
            f"{database.label} has format {found}, from a newer Legajo; this one reads up to {FORMAT_VERSION}. "
            "Nothing was changed. Upgrade Legajo to open it."
        )
    return found
