"""Deleting records for good, and the tombstones that they leave.

Finding their traces means reading every task and all history. So that other writers need not wait for that, `survey`
does it in a read, and `forget` then looks only at what the survey found and at what has been written since.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection, Table, func, select

from legajo.agent import chats
from legajo.core.access import Caller, Scope, base_name, seen_from
from legajo.core.files import on_disk, portable_name
from legajo.core.records import document_ref, name_in, ref_of
from legajo.core.text import digest, strings_in
from legajo.documents import catalogue
from legajo.errors import InvalidInput, NotFound
from legajo.learning import corrections, rules
from legajo.learning.contests import phrase
from legajo.memory.events import OF_A_TRANSCRIPT
from legajo.memory.history import locate
from legajo.memory.kinds import TABLES as MEMORIES
from legajo.storage import tables, tombstones
from legajo.storage.tables import changes, conversations, history, replies
from legajo.storage.tombstones import (
    TICKET_PREFIX,
    Mark,
    NameDigest,
    family_of,
    file_key,
    key_of,
    note_keys,
    record_key,
    skill_key,
    ticket_keys,
)
from legajo.storage.transaction import AnyRow, Transaction, batches, get_fact
from legajo.upkeep import Forgotten, texts
from legajo.upkeep.place import Place
from legajo.upkeep.texts import EVERYTHING, Focus, Item, Key, Name, Quotes, Words
from legajo.upkeep.traces import Refs, Traces, erase_tasks, scrub_refs, steps_from, tasks_citing, with_derived

UNSCRUBBED = "unscrubbed"
"""The fact that is set from when records are deleted until their bytes are gone too."""
NAME_KEY = tombstones.key_of("name")
"""The key of the tombstones of names."""
_MIN_QUESTION_WORDS = 2
# Erasing can reword these, so what they say is known only afterwards.
_REWORDED = ("lesson", "playbook")


def marks_of(connection: Connection, ids: Mapping[str, Sequence[int]]) -> Iterator[Mark]:
    """Yield the tombstones of the records that are about to be forgotten."""
    for kind, table in texts.INDEXED.items():
        for row in _rows(connection, table, ids[kind]):
            yield Mark(record_key(row.uuid))
            if kind in ("event", "task") and (row.key or "").startswith(TICKET_PREFIX):
                yield from _of_ticket(connection, kind, row)
            elif kind == "event" and row.event_type in OF_A_TRANSCRIPT and row.key:
                yield Mark(key_of("turn", row.key))
            elif kind == "note":
                yield from _of_note(connection, row)
            elif kind == "playbook":
                versions = select(tables.playbook_versions.c.steps).filter_by(playbook_id=row.id)
                yield from (Mark(skill_key(row.name), "\n".join(steps)) for steps in connection.scalars(versions).all())
            elif kind == "document":
                yield from _of_document(connection, row)


def _of_ticket(connection: Connection, kind: str, row: AnyRow) -> Iterator[Mark]:
    own, numbered = ticket_keys(row.key)
    if row.key != family_of(row.key):
        yield Mark(own)
    worded = {row.description, *(entry.get("description") for entry in _versions(connection, kind, row.id))}
    yield from (Mark(numbered, description) for description in worded if description)


def _of_note(connection: Connection, row: AnyRow) -> Iterator[Mark]:
    entries = _versions(connection, "note", row.id)
    contents = {digest(entry["content"]): entry["content"] for entry in entries if entry.get("content")}
    for entry in entries:
        if "source" in entry:
            text = contents.get(entry["digest"], "")
            yield from (Mark(key, text) for key in note_keys(entry["source"], row.name, text))


def _of_document(connection: Connection, row: AnyRow) -> Iterator[Mark]:
    base = connection.execute(select(tables.bases.c.name).filter_by(id=row.base_id)).scalar_one()
    text = connection.scalar(select(tables.document_contents.c.text).filter_by(document_id=row.id))
    if row.digest:
        yield Mark(file_key(base, row.digest))
    # One that could not be read gets a line that no file has, so that only a name keeps its successor out.
    yield Mark(file_key(base, digest(row.path)), text or row.uuid)


def _versions(connection: Connection, kind: str, item_id: int) -> list[dict[str, str]]:
    return list(filter(None, connection.scalars(select(history.c.after).filter_by(kind=kind, item_id=item_id))))


def _rows(connection: Connection, table: Table, ids: Sequence[int]) -> Iterator[AnyRow]:
    for batch in batches(ids, 200):
        yield from connection.execute(select(table).where(table.c.id.in_(batch))).all()


@dataclass(frozen=True)
class Request:
    """What to forget, and for whom. A `name` also leaves briefs, pointers, descriptions and profiles."""

    caller: Caller
    refs: Sequence[str]
    name: Name | NameDigest | None = None

    def mentioned_in(self, text: str) -> bool:
        """Return whether the text has the name."""
        return self.name is not None and self.name.excerpt(text) is not None


@dataclass(frozen=True)
class Plan:
    """The records that go, and those that stay."""

    gone: list[Item]
    ids: dict[str, list[int]]
    refs: set[str]
    """Every ref by which what goes may be known."""
    said: set[str]
    steps: dict[int, set[str]]
    staying: dict[Key, Item]
    visible: Collection[str]


@dataclass(frozen=True)
class Survey:
    """What one read of the whole workspace found."""

    plan: Plan
    identity: str
    last_change: int
    marked: set[Key]
    """The records that have a trace."""
    citing_tasks: list[int]
    holders: set[Key]
    held: set[Words]
    """The runs of words that the `holders` say in their own right."""
    conversations: list[int]
    last_turn: datetime | None


def survey(connection: Connection, request: Request) -> Survey:
    """Find all that forgetting would change, and change nothing. The connection must see one moment."""
    last_change = connection.scalar(select(func.max(changes.c.number))) or 0
    plan = _plan(connection, request, EVERYTHING)
    traces = _traces(connection, request, plan, EVERYTHING, dry_run=True)
    traces.drop_steps(plan.steps)
    holders, held = traces.spare_own_text([kind for kind in texts.INDEXED if kind not in _REWORDED])
    _remove_traces(traces, request, plan)
    return Survey(
        plan=plan,
        identity=get_fact(connection, "identity"),
        last_change=last_change,
        marked=traces.changed,
        citing_tasks=tasks_citing(connection, plan.refs),
        holders=holders,
        held=held,
        conversations=chats.repeating(
            connection, request.caller, plan.refs, Quotes(plan.said).found_in, request.mentioned_in
        ),
        last_turn=connection.scalar(select(func.max(conversations.c.updated_at))),
    )


def forget(tx: Transaction, place: Place, request: Request, found: Survey | None = None) -> Forgotten:
    """Forget all the refs or, if one is unknown or not the caller's, none. With no survey, everything is read."""
    connection, caller, name = tx.connection, request.caller, request.name
    focus = _focus(connection, found) if found else EVERYTHING
    plan = _plan(connection, request, focus)
    if found and focus != EVERYTHING and not (plan.refs <= found.plan.refs and plan.said <= found.plan.said):
        return forget(tx, place, request)  # more has been made of it since
    files = list(_source_files(connection, place.root, plan.ids["document"])) if caller.unrestricted else []
    hidden = name.hidden if isinstance(name, Name) else name
    marks = [*marks_of(connection, plan.ids), *([Mark(NAME_KEY)] if isinstance(name, Name) else [])]
    tombstones.add(tx, marks, caller, hidden)

    _erase(tx, plan, focus)
    if name and caller.unrestricted:
        _unfollow_deleted_files(connection, request)
    traces = _traces(connection, request, plan, focus, dry_run=False)
    traces.drop_steps(plan.steps)
    holders, _ = traces.spare_own_text(texts.INDEXED)
    staying, visible = plan.staying, {*plan.visible}
    if found and focus != EVERYTHING:
        traces.quotes.discard(found.held)
        holders |= found.holders
        staying, visible = found.plan.staying | staying, {*visible, *found.plan.visible}
    _remove_traces(traces, request, plan)
    _drop_conversations(connection, request, plan, found if focus != EVERYTHING else None)
    reworded, named = texts.clear_descriptions(connection, caller, hidden) if hidden else ([], [])
    for kind in (*texts.INDEXED, "answered"):
        tx.touch(kind, sorted(item_id for changed, item_id in traces.changed if changed == kind))
    if place.notes_folder:
        _remove_files(place.notes_folder, [name_in("note", item.ref) for item in plan.gone if item.kind == "note"])

    def shown(keys: Collection[Key]) -> list[str]:
        return [item.ref for key, item in staying.items() if key in keys and item.ref in visible]

    return Forgotten(
        refs=[item.ref for item in plan.gone if item.ref in visible],
        changed=shown(traces.changed) + reworded,
        remaining=shown(holders) + named,
        source_files=files,
    )


def _focus(connection: Connection, found: Survey) -> Focus:
    if get_fact(connection, "identity") != found.identity:  # it has been restored since
        return EVERYTHING
    written = connection.execute(select(changes.c.kind, changes.c.item_id).where(changes.c.number > found.last_change))
    gone = ((item.kind, item.id) for item in found.plan.gone)
    citing = (("task", task_id) for task_id in found.citing_tasks)
    return Focus.on(chain(found.marked, gone, citing, ((kind, item_id) for kind, item_id in written)))


def _plan(connection: Connection, request: Request, focus: Focus) -> Plan:
    caller = request.caller
    known = {item.ref: item for item in texts.items_in_scope(connection, Scope(), focus)}
    in_scope = known.values() if caller.unrestricted else texts.items_in_scope(connection, caller.scope(), focus)
    visible = {item.ref: item for item in in_scope}
    named = [_resolve(connection, caller, visible, ref) for ref in request.refs]
    gone = with_derived(connection, named, known, focus)
    ids = {kind: [item.id for item in gone if item.kind == kind] for kind in texts.TABLES}
    refs = {*(item.ref for item in gone), *_former_refs(connection, gone, known)}
    if request.name:
        refs |= texts.in_pointers(connection, caller.scope(), request.name, focus) - known.keys()
    staying = {(item.kind, item.id): item for item in known.values() if item.ref not in refs}
    said = set(_texts_of(connection, ids))
    return Plan(gone, ids, refs, said, steps_from(connection, gone), staying, visible.keys())


def _traces(connection: Connection, request: Request, plan: Plan, focus: Focus, *, dry_run: bool) -> Traces:
    in_reach = {key: item for key, item in plan.staying.items() if _could_have_copied(item, request.caller)}
    return Traces(connection, Refs(plan.refs), Quotes(plan.said), in_reach, focus, dry_run=dry_run)


def _remove_traces(traces: Traces, request: Request, plan: Plan) -> None:
    traces.drop_pointers(set(plan.ids["lesson"]))
    traces.drop_quotations()
    wording = "\n".join(map(phrase, plan.said))
    traces.drop_questions(lambda text: len(phrase(text).split()) >= _MIN_QUESTION_WORDS and phrase(text) in wording)
    traces.clean_briefs(request.mentioned_in)
    traces.clean_history()


def _drop_conversations(connection: Connection, request: Request, plan: Plan, found: Survey | None) -> None:
    since = [conversations.c.updated_at >= found.last_turn] if found and found.last_turn else []
    ids = chats.repeating(
        connection, request.caller, plan.refs, Quotes(plan.said).found_in, request.mentioned_in, *since
    )
    for batch in batches([*ids, *(found.conversations if found else ())]):
        connection.execute(conversations.delete().where(conversations.c.id.in_(batch)))


def _resolve(connection: Connection, caller: Caller, visible: Mapping[str, Item], typed: str) -> Item:
    kind, _, name = portable_name(typed).strip().partition(":")
    if (kind := kind.lower()) not in texts.TABLES or not name:
        raise InvalidInput(f'"{typed[:200]}" is not a ref. Those look like event:12, task:3 or document:leyes/lsc.md.')
    ref = typed if typed in visible else ref_of(kind, name)
    if ref not in visible and kind in MEMORIES:
        with suppress(NotFound):
            ref = locate(connection, caller.scope(), ref).ref
    elif ref not in visible and kind == "document":
        base, _, path = name.partition("/")
        ref = document_ref(base_name(base), path)
    if ref not in visible:
        raise NotFound(f"No {typed[:200]}. Nothing was forgotten. Check the ref with `legajo search`.")
    caller.writable(visible[ref].department)
    return visible[ref]


def _could_have_copied(item: Item, caller: Caller) -> bool:
    """A caller with departments forgets only their own records, which only those at or under them have seen."""
    return caller.departments is None or any(map(seen_from(item.department).sees, caller.departments))


def _texts_of(connection: Connection, ids: Mapping[str, list[int]]) -> Iterator[str]:
    for kind, of_kind in ids.items():
        for _, field, value in chain(
            texts.present_values(connection, kind, of_kind), texts.past_values(connection, kind, of_kind)
        ):
            if field not in texts.QUOTING:
                yield from strings_in(value)


def _former_refs(connection: Connection, gone: Sequence[Item], known: Collection[str]) -> Iterator[str]:
    """Briefs know a renamed document by the path that it had then."""
    bases = {item.id: item.ref.partition("/")[0] for item in gone if item.kind == "document"}
    for item_id, field, path in texts.past_values(connection, "document", list(bases)):
        if field == "path" and (ref := f"{bases[item_id]}/{path}") not in known:
            yield ref


def _source_files(connection: Connection, root: Path, document_ids: Sequence[int]) -> Iterator[str]:
    followed = select(tables.origins, tables.documents.c.file).join(tables.documents)
    for batch in batches(document_ids):
        for row in connection.execute(followed.where(tables.documents.c.id.in_(batch))):
            yield str(root / row.path / row.file if row.is_folder else root / row.path)


def _erase(tx: Transaction, plan: Plan, focus: Focus) -> None:
    ids, among = plan.ids, focus.ids.get("task")
    rules.keep_replaced(tx, plan.refs)
    corrections.withdraw(tx, ids["instruction"], reinstate=False)
    if ids["task"]:
        erase_tasks(tx, ids["task"], among)
    _erase_documents(tx, ids["document"])
    for kind in (*MEMORIES, *texts.QUESTIONS):
        tx.erase(kind, texts.TABLES[kind], ids[kind])
    scrub_refs(tx, plan.refs, among)


def _erase_documents(tx: Transaction, ids: Sequence[int]) -> None:
    """A file that was followed on its own stops being followed, since its name may be what is to be forgotten."""
    origins = tables.origins
    own = select(origins.c.id).join(tables.documents).where(~origins.c.is_folder)
    for batch in batches(ids):
        followed = tx.connection.scalars(own.where(tables.documents.c.id.in_(batch))).all()
        catalogue.forget(tx, batch)
        tx.connection.execute(origins.delete().where(origins.c.id.in_(followed)))


def _unfollow_deleted_files(connection: Connection, request: Request) -> None:
    origins = tables.origins
    empty = select(origins).outerjoin(tables.documents).where(tables.documents.c.id.is_(None))
    for origin in connection.execute(empty.where(~origins.c.is_folder)).all():
        if request.mentioned_in(Path(origin.path).name):
            connection.execute(origins.delete().where(origins.c.id == origin.id))


def _remove_files(folder: Path, names: Sequence[str]) -> None:
    """Before the commit: a file that outlived its record would be taken for a new note."""
    # Drafts that a crash left behind. None is being written, since this transaction holds off every other.
    for draft in folder.rglob(f".{'[0-9a-f]' * 16}.tmp"):
        draft.unlink()
    for name in names:
        path = on_disk(folder, name)
        path.unlink(missing_ok=True)
        with suppress(OSError):  # a folder that is not empty stays
            for parent in path.relative_to(folder).parents[:-1]:
                (folder / parent).rmdir()


def clear_replies(connection: Connection) -> None:
    """Drop every kept reply, since one may quote what is being forgotten. A retry still does not write again."""
    if connection.dialect.name == "postgresql":  # where claims take no turn, and one must not slip in behind this
        connection.exec_driver_sql(f"LOCK TABLE {replies.name} IN EXCLUSIVE MODE")
    connection.execute(replies.update().values(request=None, reply=None))
