"""The kinds of memory, and what each gives the index.

A new kind is one `declare` here, and a migration for its table.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, select

from legajo.core.access import Scope
from legajo.core.records import ids_of, ref_of
from legajo.core.text import one_line, shorten, wording_key
from legajo.errors import collecting
from legajo.memory import decisions, events, instructions, lessons, notes, playbooks
from legajo.memory.common import MemoryRecord, last_moment
from legajo.memory.intake import mask_text
from legajo.search import markdown
from legajo.search.feed import Item, Passage, Source, gist_of, opening_digest
from legajo.search.markdown import find_headings, split_front_matter
from legajo.search.passages import passages_of
from legajo.storage import tables
from legajo.storage.tables import answered
from legajo.storage.tables import instructions as instructions_table
from legajo.storage.transaction import AnyRow, Transaction, within

MAX_DATA_CHARS = 1000
EVIDENCE_SHOWN = 3
MAX_GIST_CHARS = 1200
MAX_STEPS_COMPARED = 50

TABLES: dict[str, Table] = {}

MAX_QUESTION_CHARS = 300
KEPT_TO_A_DEPARTMENT = 5000


def event_text(event: events.Event) -> str:
    """Return an event as it is indexed and shown. A failure opens with its resolution."""
    if event.event_type in events.OF_A_TRANSCRIPT:
        speaker = f"Assistant, to {event.about}" if event.event_type == events.ASSISTANT_MESSAGE else event.about
        return f"{speaker}: {event.description}"
    text = f"Resolution: {event.resolution}\nFailure: {event.description}" if event.resolution else event.description
    return text + ("\n" + shorten(json.dumps(event.data, ensure_ascii=False), MAX_DATA_CHARS) if event.data else "")


def decision_text(decision: decisions.Decision) -> str:
    parts = {
        "Context": decision.context,
        "Options": "; ".join(decision.options),
        "Reasoning": decision.reasoning,
        "Expected": decision.expected_outcome,
        "Outcome": decision.actual_outcome,
    }
    return "\n".join([decision.decision, *(f"{label}: {text}" for label, text in parts.items() if text)])


def event_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for event in events.newest(connection, Scope(), *_standing(tables.events, ids)):
        item = _item(event, event_text(event), event.at, links=event.links)
        yield replace(item, type=event.event_type.lower(), significance=event.significance)


def note_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for note in notes.listed(connection, Scope(), *_standing(tables.notes, ids)):
        fields, body = split_front_matter(note.content)
        stem = markdown.file_title(note.name)
        title = fields.get("title") or stem.replace("-", " ").replace("_", " ")
        anchors = (note.ref, *markdown.anchors_for(title, stem, *fields.get("aliases", "").split(",")))
        skipped = note.content[: len(note.content) - len(body)]
        line = skipped.count("\n") + 1
        found = passages_of(body, find_headings(body), title=title, anchors=anchors, first_line=line, fields=fields)
        passages = [passage for _, passage in found]
        item = _dated(note, passages, title, note.updated_at)
        yield replace(item, may_be_copy=True)


def playbook_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for playbook in playbooks.ranked(connection, Scope(), *_standing(tables.playbooks, ids)):
        text = f"{playbook.description}\n{playbooks.numbered(playbook.steps)}"
        title = playbook.name.replace("-", " ").replace("_", " ")
        yield _item(playbook, text, playbook.at_version(playbook.version).created_at, title=title)


def lesson_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for lesson in lessons.surest(connection, Scope(), *_standing(tables.lessons, ids)):
        if lesson.active:
            evidence = "".join(f"\nEvidence: {shorten(text, 300)}" for text in lesson.evidence[:EVIDENCE_SHOWN])
            cited = markdown.explicit_links("\n".join(lesson.evidence))
            yield _item(lesson, lesson.lesson + evidence, lesson.created_at, links=cited)


def decision_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for decision in decisions.newest(connection, Scope(), *_standing(tables.decisions, ids)):
        yield _item(decision, decision_text(decision), decision.created_at, links=decisions.grounds_of(decision))


def instruction_items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for instruction in instructions.newest(connection, Scope(), *_standing(instructions_table, ids)):
        yield _gist(instruction, instruction.at, instruction.wording or instruction.text)


def plain_items(kind: str, text_of: Callable[[AnyRow], str]) -> Source:
    """Return the feed of a kind whose records are each indexed as one text, with their dates and their successors."""

    def items(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
        table = TABLES[kind]
        for row in connection.execute(select(table).where(*_standing(table, ids))).all():
            shared = {name: value for name, value in row._asdict().items() if name in MemoryRecord.model_fields}
            yield _item(MemoryRecord(ref=ref_of(kind, row.id), **shared), text_of(row), row.created_at)

    return items


def failure_gists(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    """What went wrong, for the failures that no task stands for."""
    for event in events.newest(connection, Scope(), *_standing(tables.events, ids), tables.events.c.failure):
        if not ids_of("task", event.links):
            yield _gist(event, event.at, event.description)


def playbook_gists(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    """What each is for, and then each of its steps."""
    for playbook in playbooks.ranked(connection, Scope(), *_standing(tables.playbooks, ids)):
        title = playbook.name.replace("-", " ").replace("_", " ")
        written = playbook.at_version(playbook.version).created_at
        yield _gist(playbook, written, f"{title}: {playbook.description}", *playbook.steps[:MAX_STEPS_COMPARED])


def lesson_gists(connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    for lesson in lessons.surest(connection, Scope(), *_standing(tables.lessons, ids)):
        if lesson.active:
            yield _gist(lesson, lesson.created_at, lesson.lesson)


def _gist(memory: MemoryRecord, at: datetime, *texts: str) -> Item:
    passages = [Passage(shorten(text, MAX_GIST_CHARS), group=number) for number, text in enumerate(texts)]
    return _dated(memory, passages, "", at)


def _dated(memory: MemoryRecord, passages: Sequence[Passage], title: str, at: datetime) -> Item:
    item = Item(memory.id, memory.ref, memory.department, passages, title, at)
    return replace(item, valid_from=memory.valid_from, valid_until=last_moment(memory))


def _standing(table: Table, ids: Sequence[int]) -> tuple[ColumnElement[bool], ...]:
    return table.c.id.in_(ids), table.c.superseded_by.is_(None) | table.c.superseded_at.is_not(None)


def _item(memory: MemoryRecord, text: str, at: datetime, *, title: str = "", links: Sequence[str] = ()) -> Item:
    passages: list[Passage] = [
        replace(passage, links=(*passage.links, *links))
        for _, passage in passages_of(text, title=title, anchors=(memory.ref, *markdown.anchors_for(title)))
    ]
    return _dated(memory, passages, title, at)


@dataclass(frozen=True)
class Shown:
    """What a brief says of one memory."""

    advice: str
    details: Mapping[str, str | None]
    """Further lines, by the name of their label. Empty ones are left out."""


@dataclass(frozen=True)
class Kind:
    name: str
    """What comes before the colon of a ref, and the name of the label that heads its section of a brief."""
    table: Table
    """Made by `memory_table`."""
    feed: Source
    gist: Source | None = None
    """What each record is about, for the brief to compare with a task."""
    layer: str | None = None
    """The name under which a search finds it, besides its own. With none, no search returns it."""
    shown: Callable[[AnyRow], Shown] | None = None
    """With this, a brief shows the records that are like its task or about its subject.

    The table then needs an `about`. A kind without it is weighed by code of its own in `brief`, or never shown.
    """
    named_by: str = "id"
    """The column that comes after the colon."""
    spelled: Callable[[Connection, Scope, str], str] | None = None
    """Turns a name as it was typed into the one that is stored."""
    visible: Callable[[Scope], ColumnElement[bool]] | None = None
    """Who sees a record, where its department alone does not say."""

    def ref(self, row: AnyRow) -> str:
        """Return the ref of a row of its table."""
        return ref_of(self.name, row._mapping[self.named_by])

    def seen_by(self, scope: Scope) -> ColumnElement[bool]:
        """Return the condition that a row is in scope."""
        return self.visible(scope) if self.visible else within(scope, self.table.c.department)


KINDS: dict[str, Kind] = {}


def declare(kind: Kind) -> None:
    """Add a kind. It must be done before `legajo.workspace` is imported."""
    if KINDS.setdefault(kind.name, kind) is not kind:
        raise TypeError(f"Two kinds are called {kind.name}.")
    TABLES[kind.name] = kind.table


def sources() -> dict[str, Source]:
    """Return what feeds the index with memories and with their gists."""
    gists = {gist_of(name): kind.gist for name, kind in KINDS.items() if kind.gist}
    return {name: kind.feed for name, kind in KINDS.items()} | gists


def _decision(row: AnyRow) -> Shown:
    return Shown(row.decision, {"outcome": row.actual_outcome, "context": row.context, "reasoning": row.reasoning})


declare(Kind("event", tables.events, event_items, failure_gists, layer="episodic"))
declare(
    Kind(
        "note",
        tables.notes,
        note_items,
        layer="semantic",
        named_by="name",
        spelled=notes.stored_name,
        visible=notes.is_seen,
    )
)
declare(
    Kind(
        "playbook",
        tables.playbooks,
        playbook_items,
        playbook_gists,
        layer="procedural",
        named_by="key",
        spelled=lambda connection, scope, name: name.lower(),
    )
)
declare(Kind("lesson", tables.lessons, lesson_items, lesson_gists, layer="strategic"))
declare(Kind("decision", tables.decisions, decision_items, layer="strategic", shown=_decision))
declare(Kind("instruction", instructions_table, instruction_items))


def mark_answered(tx: Transaction, department: str, question: str, ref: str, text: str, *, useful: bool) -> None:
    """Keep the question with a digest of the passage's opening or, if it was not `useful`, take it back."""
    with collecting():
        question = shorten(one_line(mask_text(question)), MAX_QUESTION_CHARS)
    same = {"department": department, "wording_key": wording_key(question), "ref": ref, "digest": opening_digest(text)}
    tx.erase("answered", answered, tx.connection.scalars(select(answered.c.id).filter_by(**same)).all())
    if useful:
        added = tx.connection.scalars(answered.insert().values(question=question, **same).returning(answered.c.id))
        tx.touch("answered", added.all())
        newest = select(answered.c.id).filter_by(department=department).order_by(answered.c.id.desc())
        tx.erase("answered", answered, tx.connection.scalars(newest.offset(KEPT_TO_A_DEPARTMENT)).all())
