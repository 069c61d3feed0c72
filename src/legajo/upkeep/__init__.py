"""Keeping a workspace whole (backups, exports, moves, forgetting and checks), and what each of those reports."""

from typing import Literal

from legajo.core.records import Record

Area = Literal["settings", "database", "notes", "bases", "index", "models"]


class Copy(Record):
    """What a backup, a restore, an export, an import or a migration carried."""

    target: str
    counts: dict[str, int]
    """Rows, by table."""
    replaced: str | None = None
    """Where what the target held before has been kept."""


class Mention(Record):
    ref: str
    excerpt: str
    derived: bool = False
    """It is a rule that does not have the name, and would go because it was learned from a record that does."""


class Forgotten(Record):
    refs: list[str]
    """All that is gone: what was named, and what was derived from it."""
    changed: list[str]
    """The records that lost a copy of its text, or a pointer to it."""
    remaining: list[str]
    """The records that have some of the same text as their own. They were left alone."""
    source_files: list[str]
    """The followed files that its documents came from. They are not deleted."""


class Diagnosis(Record):
    area: Area
    status: Literal["ok", "warning", "fault"]
    message: str
    """What was found and, unless all is well, how to fix it."""


class NoteTransfer(Record):
    """By the notes' names."""

    written: list[str] = []
    deleted: list[str] = []
    conflicts: list[str] = []
    """Changed on both sides, and left as they were on both."""
    failed: dict[str, str] = {}
