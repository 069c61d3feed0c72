"""A brief and its items."""

import datetime
from typing import Literal

from legajo.records import Record

Kind = Literal["playbook", "precedent", "failure", "note", "lesson", "decision", "event", "document"]


class BriefItem(Record):
    ref: str
    kind: Kind
    text: str
    source: str = ""
    """Who recorded it and when, or where it is in its document."""
    advice: str = ""
    """What it tells the agent to do. An output that repeats this drew on the item."""
    version: int | None = None
    """Of a playbook."""


class Brief(Record):
    text: str
    tokens: int
    budget: int
    items: list[BriefItem]
    """Best first."""
    notices: list[str] = []
    date: datetime.date
    department: str | None
    language: str

    def __str__(self) -> str:
        return self.text
