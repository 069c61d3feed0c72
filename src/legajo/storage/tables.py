"""The tables of `legajo.db`. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    true,
)
from sqlalchemy.schema import SchemaItem
from sqlalchemy.sql import literal_column

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)
# Sorted the same by both databases, whatever the server's locale.
BYTEWISE_TEXT = Text().with_variant(Text(collation="C"), "postgresql")


class Moment(TypeDecorator[datetime]):
    """A time in UTC, which comes back with its zone from either database."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def required(name: str, kind: Any = BYTEWISE_TEXT, *args: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *args, nullable=False, **options)


def switch(name: str, default: bool) -> Column[Any]:
    """A yes or no that the rows of earlier formats lack, so that the database itself has its default."""
    return required(name, Boolean, default=default, server_default=true() if default else false())


def version(*, of_every_change: bool = True) -> Column[Any]:
    """What a writer names to show which state of the row it read."""
    bump = literal_column("version", Integer) + 1 if of_every_change else None
    return required("version", Integer, default=1, server_default="1", onupdate=bump)


def flag() -> tuple[Column[Any], Column[Any]]:
    """A sentence that asks a person to look, and for the code its cause: a word, or a ref."""
    return Column("flag", Text), Column("flag_cause", Text)


def subject() -> Column[Any]:
    """Whom the record is about, as it was stated."""
    return Column("about", Text, index=True)


def record_table(name: str, *columns: SchemaItem) -> Table:
    """A table whose rows have an id for people, never used twice, and a UUID for export."""
    return Table(
        name,
        metadata,
        Column("id", Integer, primary_key=True),
        required("uuid", unique=True, default=lambda: str(uuid4())),
        required("author"),
        required("created_at", Moment),
        *columns,
        sqlite_autoincrement=True,
    )


def memory_table(name: str, *columns: SchemaItem) -> Table:
    """A record table for one of the layers: its rows belong to a department, and can stop holding."""
    return record_table(
        name,
        required("department"),
        Column("superseded_by", Text),
        # When its successor takes over. Null for one that never counted, such as a repeat that was folded.
        Column("superseded_at", Moment),
        Column("valid_from", Moment),
        Column("valid_until", Moment),
        *columns,
    )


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

# What a restore, an import or a sync must not bring back. It holds digests, and none of the forgotten text.
tombstones = Table(
    "tombstones",
    metadata,
    Column("uuid", Text, primary_key=True),
    # The digest of a record's UUID, or of the place that it was read from.
    required("key", index=True),
    required("at", Moment),
    # A short digest of each line that it had, to tell a cleaned version from one that was only saved again.
    Column("lines", JSON(none_as_null=True)),
    # The digest of the name for which it was forgotten, and how many words that has.
    Column("name", Text),
    Column("name_words", Integer),
    # Those of whoever forgot it. Null for all.
    Column("departments", JSON(none_as_null=True)),
    Column("bases", JSON(none_as_null=True)),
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

# A question, and the passage that answered it: its item's ref, and a digest of its opening words.
answered = Table(
    "answered",
    metadata,
    Column("id", Integer, primary_key=True),
    required("department", index=True),
    required("question"),
    required("wording_key"),
    required("ref"),
    required("digest"),
    sqlite_autoincrement=True,
)

conversations = record_table(
    "conversations",
    # A digest of the key that held it, and that key's departments.
    required("owner", index=True),
    Column("departments", JSON(none_as_null=True)),
    required("agent"),
    required("title"),
    # The bases whose passages it holds.
    required("bases", JSON),
    required("turns", JSON),
    required("state", JSON),
    required("updated_at", Moment),
)


bases = record_table(
    "bases", required("name", unique=True), required("department"), required("description"), Column("country", Text)
)

# The files and folders that a base stays in sync with.
origins = Table(
    "origins",
    metadata,
    Column("id", Integer, primary_key=True),
    required("base_id", Integer, ForeignKey("bases.id", ondelete="CASCADE")),
    required("path"),
    required("prefix"),
    required("is_folder", Boolean),
    Index(None, "base_id", "path", unique=True),
)

documents = record_table(
    "documents",
    required("base_id", Integer, ForeignKey("bases.id")),
    # Null for added texts and uploads, which have no file to follow.
    Column("origin_id", ForeignKey("origins.id")),
    Column("file", Text),
    required("path"),
    required("signature"),
    required("digest"),
    required("title"),
    required("metadata", JSON),
    required("has_provisions", Boolean, index=True),
    required("characters", Integer),
    Column("error", Text),
    required("updated_at", Moment),
    Index(None, "origin_id", "file", unique=True),
    Index(None, "base_id", "path", unique=True),
)

# Apart from `documents`, so that listing and syncing never read the bulk.
document_contents = Table(
    "document_contents",
    metadata,
    Column("document_id", ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True),
    required("headings", JSON),
    required("pages", JSON),
    Column("first_line", Integer),
    required("text"),
    Column("upload", LargeBinary),
)

# The digests of the signatures of files that are known to be forgotten, so that `sync` need not read them again.
forgotten_documents = Table(
    "forgotten_documents",
    metadata,
    Column("base_id", ForeignKey("bases.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),
)


events = memory_table(
    "events",
    required("event_type"),
    required("description"),
    required("significance", Integer),
    required("data", JSON),
    required("at", Moment, index=True),
    Column("key", Text),
    required("failure", Boolean),
    Column("resolution", Text),
    Column("resolved_at", Moment),
    required("links", JSON, default=list),
    required("repeats", Integer, default=1),
    subject(),
    # What gave a task's own failure its resolution: a later "attempt", or the task's "correction".
    Column("settled_by", Text),
    version(),
    # With the department first, SQLite could pick this one for a department's newest, and read all its events.
    Index(None, "key", "department", unique=True),
    Index(None, "significance", "at"),
    # A department's newest come in order, and those of too little significance are passed over unread.
    Index(None, "department", "at", "id", "significance"),
    Index(None, "failure", "resolved_at", "at"),
)

notes = memory_table(
    "notes",
    required("name", unique=True),
    # Null once the file is gone. The row stays, so that its versions can be restored.
    Column("content", Text),
    required("version", Integer),
    required("updated_at", Moment),
    required("updated_by"),
    required("signature", default=""),
)

playbooks = memory_table(
    "playbooks",
    required("name"),
    required("key", unique=True),
    required("version", Integer),
    required("pinned", Boolean, default=False),
    # A person has looked at it since it last failed.
    switch("checked", False),
    *flag(),
)

playbook_versions = Table(
    "playbook_versions",
    metadata,
    Column("playbook_id", ForeignKey("playbooks.id", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, primary_key=True),
    required("description"),
    required("steps", JSON),
    required("standing"),
    required("successes", Integer, default=0),
    required("failures", Integer, default=0),
    required("failures_in_a_row", Integer, default=0),
    required("contest_successes", Integer, default=0),
    required("contest_failures", Integer, default=0),
    required("sources", JSON, default=list),
    Column("last_used", Moment),
    required("author"),
    required("created_at", Moment),
)

lessons = memory_table(
    "lessons",
    required("lesson"),
    required("key"),
    required("confidence", Float),
    required("validations", Integer, default=0),
    required("refutations", Integer, default=0),
    required("proposed", Boolean, default=False),
    Column("check", Text),
    *flag(),
    required("updated_at", Moment),
    subject(),
    switch("reviewed", True),
    # It was made of instructions, and goes when the last of them is withdrawn.
    switch("from_correction", False),
    # Evidence arrives with every task, and is no reason to refuse a new wording.
    version(of_every_change=False),
    # What the gate requires of an output, as a `HouseRule`; and whether a person said that it is to have none.
    Column("house_rule", JSON(none_as_null=True)),
    switch("house_rule_declined", False),
    Index(None, "department", "key", unique=True),
)

# Pairs of rules that seem to disagree, by their refs.
conflicts = record_table(
    "conflicts",
    required("department"),
    required("older"),
    required("newer"),
    # Where the older is a playbook, the `wording_key` of its step.
    required("step", default=""),
    required("state"),
    Index(None, "older", "newer", "step", unique=True),
    Index(None, "newer"),
)

lesson_evidence = Table(
    "lesson_evidence",
    metadata,
    Column("id", Integer, primary_key=True),
    required("lesson_id", Integer, ForeignKey("lessons.id", ondelete="CASCADE")),
    required("supports", Boolean),
    required("text"),
    required("key"),
    required("author"),
    required("at", Moment),
    # The decision whose review it is.
    Column("decision_id", Integer),
    Index(None, "key"),
    Index(None, "lesson_id", "supports", "key", unique=True),
)

decisions = memory_table(
    "decisions",
    required("context"),
    required("options", JSON),
    required("decision"),
    required("reasoning"),
    required("reversibility"),
    required("information_level"),
    required("expected_outcome"),
    Column("review_date", Date),
    required("lessons", JSON),
    required("playbooks", JSON),
    Column("actual_outcome", Text),
    Column("as_expected", Boolean),
    Column("reviewed_at", Moment),
    # The lesson that its review proposed.
    Column("proposal", Integer),
    version(),
    subject(),
)


tasks = record_table(
    "tasks",
    required("department"),
    required("description"),
    required("agent"),
    Column("key", Text),
    # Whether it took part in the holdout's draw, and whether the draw left it without memory.
    required("drawn", Boolean, default=False),
    required("holdout", Boolean, default=False),
    Column("bases", JSON(none_as_null=True)),
    Column("brief", JSON(none_as_null=True)),
    Column("playbook", Text),
    Column("playbook_version", Integer),
    required("started_at", Moment, index=True),
    # The outcome. Null while the task is open.
    Column("finished_at", Moment),
    Column("success", Boolean),
    Column("first_try", Boolean),
    Column("resolution", Text),
    Column("seconds", Float),
    # For each ref that answers for the outcome, whether it helped.
    required("credited", JSON, default=dict),
    # The events that the task logged. They may have been pruned since.
    Column("outcome_event", Integer),
    required("failure_events", JSON, default=list),
    # Totals over its attempts.
    required("attempt_count", Integer, default=0),
    required("rejections", Integer, default=0),
    required("input_tokens", BigInteger, default=0),
    required("output_tokens", BigInteger, default=0),
    required("cost", Float, default=0.0),
    subject(),
    switch("reviewed", True),
    # It failed through an outage or a crash, which says nothing of the work.
    switch("interrupted", False),
    # Whoever reported the outcome said which playbook was followed, or that none was.
    switch("playbook_stated", False),
    # It was done elsewhere and brought in finished, so it had no brief and never met the gate.
    switch("recorded", False),
    # Its cost was given, so that 0 means free and not unknown.
    switch("cost_stated", False),
    # The refs of the lessons and instructions that bore on it.
    Column("rules", JSON(none_as_null=True)),
    # Of its outcome.
    version(of_every_change=False),
    Index(None, "department", "key", unique=True),
)

attempts = Table(
    "attempts",
    metadata,
    Column("task_id", ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    required("output"),
    Column("used", JSON(none_as_null=True)),
    required("score", Float),
    required("passed", Boolean),
    required("findings", JSON),
    required("at", Moment),
    required("seconds", Float),
    Column("model", Text),
    required("input_tokens", BigInteger),
    required("output_tokens", BigInteger),
    required("cost", Float),
)

instructions = memory_table(
    "instructions",
    required("task_id", Integer, ForeignKey("tasks.id", ondelete="CASCADE"), index=True),
    required("text"),
    required("key", index=True),
    Column("wording", Text),
    Column("about", Text),
    required("reviewed", Boolean),
    # No foreign key: the instruction is its task's text, and is no part of the lesson.
    Column("lesson_id", Integer, index=True),
    # Whether it has been compared with the rules before it, which takes a model and so follows the write.
    required("compared", Boolean, default=False, index=True),
    required("at", Moment, index=True),
)

credit = Table(
    "credit",
    metadata,
    Column("ref", Text, primary_key=True),
    required("helped", Integer),
    required("misled", Integer),
    # The latest outcomes, oldest first, each as [task id, success].
    required("recent", JSON),
)
