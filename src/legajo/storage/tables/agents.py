"""Profiles made outside `legajo.toml`, and what agents looked for in vain."""

from sqlalchemy import JSON, Column, Index, Integer, Table

from legajo.storage.tables.columns import Moment, metadata, record_table, required

agents = record_table("agents", required("name", unique=True), required("settings", JSON))

unanswered = Table(
    "unanswered",
    metadata,
    Column("id", Integer, primary_key=True),
    required("department"),
    required("agent"),
    required("question"),
    required("wording_key"),
    required("count", Integer),
    required("last_at", Moment),
    Index(None, "department", "agent", "wording_key", unique=True),
    sqlite_autoincrement=True,
)
