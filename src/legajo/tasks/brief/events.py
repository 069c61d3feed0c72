"""Events in a brief: failures like the task, other events like it, and the weighty ones of late."""

import json
from datetime import timedelta

from legajo.memory import events
from legajo.memory.common import holds
from legajo.memory.events import Event
from legajo.storage.tables.memory import events as table
from legajo.tasks.brief import parts
from legajo.tasks.brief.packing import Candidate
from legajo.tasks.brief.recall import Recall, attribution, ids_in
from legajo.tasks.brief.records import BriefItem, Kind
from legajo.tasks.records import OUTCOME_EVENTS, REJECTION_EVENT
from legajo.text import one_line, shorten

SEARCHED = 30
LEAST_FIT_OF_A_FAILURE = 0.25
LEAST_FIT = 0.3
LEAST_SHARE_OF_THE_BEST = 0.5
MOST_FAILURES, MOST_RELATED, MOST_RECENT, MOST_REJECTIONS = 4, 8, 10, 2
WEIGHTY_FROM = 7
RECENT = timedelta(days=90)
MAX_EVENT_CHARS, MAX_FAILURE_CHARS, MAX_DATA_CHARS = 1200, 300, 200


def like_the_task(recall: Recall) -> list[Candidate]:
    types = recall.event_types() - OUTCOME_EVENTS  # those come as precedents
    topics = parts.topics(recall.task)
    hits = recall.search("event", SEARCHED, topics, types=types) if types else {}
    if not hits:
        return []
    failure_types = frozenset(filter(events.names_a_failure, types))
    if failure_types and failure_types != types and len(hits) > SEARCHED // 2:
        # Routine events in the task's own words may have crowded out the failure that matters.
        hits = recall.search("event", SEARCHED // 3, topics, types=failure_types) | hits
    with recall.reading() as connection:
        found = events.newest(connection, recall.scope, table.c.id.in_(ids_in(hits)), holds(table, recall.now))
    hits = recall.by_subject(hits, {event.ref: event.description for event in found if event.resolution})
    worth = recall.fitting(hits, LEAST_FIT_OF_A_FAILURE)
    found = sorted((event for event in found if event.ref in worth), key=lambda event: -worth[event.ref])
    failures = _best([event for event in found if event.failure], worth)
    related = _best([event for event in found if not event.failure and worth[event.ref] >= LEAST_FIT], worth)
    return [
        Candidate(_item(recall, event, hits[event.ref].text), first + rank)
        for first, chosen in ((0.3, failures[:MOST_FAILURES]), (0.9, related[:MOST_RELATED]))
        for rank, event in enumerate(chosen)
    ]


def recent(recall: Recall) -> list[Candidate]:
    weighty = table.c.significance.in_(range(WEIGHTY_FROM, 11))
    conditions = (weighty, table.c.at >= recall.now - RECENT, holds(table, recall.now))
    with recall.reading() as connection:
        found = events.newest(connection, recall.scope, *conditions, limit=5 * MOST_RECENT)
    surplus = {
        event.id for event in [event for event in found if event.event_type == REJECTION_EVENT][MOST_REJECTIONS:]
    }
    chosen = _distinct([event for event in found if event.id not in surplus])[:MOST_RECENT]
    return [Candidate(_item(recall, event), 1.6 + rank) for rank, event in enumerate(chosen)]


def _best(ranked: list[Event], worth: dict[str, float]) -> list[Event]:
    return _distinct([event for event in ranked if worth[event.ref] >= LEAST_SHARE_OF_THE_BEST * worth[ranked[0].ref]])


def _distinct(found: list[Event]) -> list[Event]:
    """Of those that say the same, the first. One that was left unresolved gives way to one that was resolved."""
    resolved = {event.description for event in found if event.resolution}
    kept: dict[tuple[str, str | None], Event] = {}
    for event in found:
        if event.resolution or event.description not in resolved:
            kept.setdefault((event.description, event.resolution), event)
    return list(kept.values())


def _item(recall: Recall, event: Event, passage: str = "") -> BriefItem:
    long = len(event.description) > MAX_EVENT_CHARS
    advice = text = shorten(passage if long and passage else event.description, MAX_EVENT_CHARS)
    if event.resolution:
        advice = shorten(event.resolution, MAX_EVENT_CHARS)
        failure = shorten(one_line(event.description), MAX_FAILURE_CHARS)
        text = f"{recall.say('resolution', advice)}\n{recall.say('failed', failure)}"
    elif event.failure:
        advice, text = "", recall.say("unresolved", shorten(one_line(text), MAX_FAILURE_CHARS))
    elif event.data:
        text += "\n" + shorten(json.dumps(event.data, ensure_ascii=False), MAX_DATA_CHARS)
    source = attribution(event.author, event.at)
    if event.repeats > 1:
        source += ", " + recall.say("repeats", event.repeats)
    kind: Kind = "failure" if event.failure else "event"
    return BriefItem(ref=event.ref, kind=kind, text=text, source=source, advice=advice)
