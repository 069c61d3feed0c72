"""Whether a database is whole."""

from sqlalchemy import inspect

from legajo.storage.database import Database, SqliteDatabase
from legajo.storage.tables import metadata


def damage(database: Database) -> list[str]:
    """What SQLite finds wrong with its file. PostgreSQL looks after its own."""
    if not isinstance(database, SqliteDatabase):
        return []
    with database.read() as connection:
        faults = [line for line in connection.exec_driver_sql("PRAGMA integrity_check(5)").scalars() if line != "ok"]
        orphans = [] if faults else connection.exec_driver_sql("PRAGMA foreign_key_check").all()
    return faults + sorted({f"{row.table} has rows whose {row.parent} are missing" for row in orphans})


def missing_parts(database: Database) -> list[str]:
    with database.read() as connection:
        reflected = inspect(connection).get_multi_columns(filter_names=list(metadata.tables))
        found = {table: columns for (_, table), columns in reflected.items()}
    faults = [f"the table {name} is missing" for name in metadata.tables if name not in found]
    for name in found.keys() & metadata.tables.keys():
        absent = set(metadata.tables[name].c.keys()) - {column["name"] for column in found[name]}
        faults += [f"the column {name}.{column} is missing" for column in sorted(absent)]
    return faults
