"""What every area relies on: history, change numbers and the workspace's own facts."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Table, Text

from legajo.storage.tables.columns import Moment, metadata, required

# Single values that belong to the whole workspace, such as its identity and fitted calibrations.
facts = Table("facts", metadata, Column("name", Text, primary_key=True), required("value", JSON))

history = Table(
    "history",
    metadata,
    Column("id", Integer, primary_key=True),
    required("kind"),
    required("item_id", Integer),
    required("action"),
    required("author"),
    required("at", Moment),
    Column("before", JSON(none_as_null=True)),
    Column("after", JSON(none_as_null=True)),
    Index(None, "kind", "item_id"),
    sqlite_autoincrement=True,
)

# The latest change to each item, deleted ones included. The index replays it.
changes = Table(
    "changes",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    required("kind"),
    required("item_id", Integer),
    Index(None, "kind", "item_id", unique=True),
    sqlite_autoincrement=True,
)
