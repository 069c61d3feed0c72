"""The server's keys, the logins made with them, and the writes that it has already answered."""

from sqlalchemy import JSON, Column, ForeignKey, Integer, LargeBinary, Table, Text

from legajo.storage.tables.columns import Moment, metadata, record_table, required

keys = record_table(
    "keys",
    required("name"),
    required("digest", unique=True),
    required("role"),
    Column("departments", JSON(none_as_null=True)),
    Column("bases", JSON(none_as_null=True)),
    Column("agent", Text),
    Column("revoked_at", Moment),
)

logins = Table(
    "logins",
    metadata,
    Column("digest", Text, primary_key=True),
    required("key_id", Integer, ForeignKey("keys.id", ondelete="CASCADE")),
    required("expires_at", Moment),
)

# With `request` and no `reply` the write is running. With neither it has run, and its reply is not kept.
replies = Table(
    "replies",
    metadata,
    Column("token", Text, primary_key=True),
    Column("request", Text),
    Column("reply", LargeBinary),
    required("at", Moment, index=True),
)
