"""The failure events behind a playbook's losing streak."""

import json
from datetime import datetime, timedelta

from sqlalchemy import Connection, Text, cast, or_, select

from legajo.access import Scope, lineage
from legajo.memory import events
from legajo.memory.common import holds
from legajo.memory.events import Event
from legajo.memory.playbooks import Playbook
from legajo.search.analysis import Analyser
from legajo.storage.tables.core import history
from legajo.storage.tables.memory import events as table
from legajo.text import fold

MAX_EVENTS = 1000
MAX_CHARS_COMPARED = 2000
MIN_SHARED_TERMS = 2
# A failure is often written down some time before its outcome is.
LEAD = timedelta(days=7)


def behind_streak(connection: Connection, playbook: Playbook, analyser: Analyser, now: datetime) -> list[Event]:
    """Newest first: those linked to the playbook, and the unlinked ones that name it or share its topic.

    Everyone who sees the playbook will read its revision, so a narrower department's failures are left out.
    """
    since = _streak_start(connection, playbook)
    scope = Scope(lineage(playbook.department))
    recent = (table.c.failure, holds(table, now), or_(table.c.at >= since, table.c.resolved_at >= since))
    links = cast(table.c.links, Text)
    names_this = links.contains(json.dumps(playbook.ref, ensure_ascii=False), autoescape=True)
    linked = events.newest(connection, scope, *recent, names_this, limit=MAX_EVENTS)
    unlinked = events.newest(connection, scope, *recent, ~links.contains('"playbook:'), limit=MAX_EVENTS)
    name = set(analyser.terms(playbook.name))
    topic = name.union(analyser.terms(" ".join([playbook.description, *playbook.steps])))

    def concerns(event: Event) -> bool:
        parts = event.description, event.resolution or "", json.dumps(event.data, ensure_ascii=False)
        text = " ".join(part[:MAX_CHARS_COMPARED] for part in parts)
        terms = set(analyser.terms(text))
        named = 2 * len(name & terms) >= len(name) if name else fold(playbook.name) in fold(text).split()
        return named or len(topic & terms) >= MIN_SHARED_TERMS

    return sorted([*linked, *filter(concerns, unlinked)], key=lambda event: (event.at, event.id), reverse=True)


def _streak_start(connection: Connection, playbook: Playbook) -> datetime:
    current = playbook.at_version(playbook.version)
    outcomes = select(history.c.action, history.c.at).where(
        history.c.kind == "playbook",
        history.c.item_id == playbook.id,
        history.c.action.in_(["succeeded", "failed"]),
        history.c.after["version"].as_integer() == current.version,
    )
    start = current.created_at - LEAD
    for action, at in connection.execute(outcomes.order_by(history.c.id.desc()).limit(MAX_EVENTS)).all():
        if action == "succeeded":
            return max(start, at)
        start = at - LEAD
    return start
