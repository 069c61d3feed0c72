"""Bases and their documents as they are stored, and the event that says that a document could not be read."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, select, true

from legajo.core.access import Scope, department_name
from legajo.core.records import Record, document_ref, name_in, ref_of
from legajo.core.text import as_list, fold
from legajo.errors import NotFound
from legajo.search.markdown import Heading
from legajo.storage.tables import bases, document_contents, documents, events, forgotten_documents
from legajo.storage.tables import bases as bases_table
from legajo.storage.tombstones import Tombstones, file_key
from legajo.storage.transaction import AnyRow, Transaction, batches, within

EVENT_TYPE = "unreadable_document"
SIGNIFICANCE = 8
_KEY = "unreadable:"


class Base(Record):
    name: str
    department: str
    description: str
    country: str | None = None
    """The two-letter code of the country whose laws it holds."""
    documents: int
    failed: int
    """Files that could not be read."""
    titles: list[str]
    """Those of its first documents, which tell what it holds when it has no description."""


def in_scope(scope: Scope) -> ColumnElement[bool]:
    return and_(within(scope, bases.c.department), true() if scope.bases is None else bases.c.name.in_(scope.bases))


def visible(connection: Connection, scope: Scope, names: Iterable[str] | str | None = None) -> list[AnyRow]:
    """The bases in scope, or those of them named. One out of scope is refused just as one that does not exist."""
    rows = {row.name: row for row in connection.execute(select(bases).where(in_scope(scope)).order_by(bases.c.name))}
    if names is None:
        return list(rows.values())
    for name in (wanted := dict.fromkeys(map(department_name, as_list(names)))):
        if name not in rows:
            known = f"Bases: {', '.join(rows)}." if rows else "Make one with `legajo add BASE PATH`."
            raise NotFound(f'No base "{name}". {known}')
    return [rows[name] for name in wanted]


def named(connection: Connection, name: str) -> AnyRow | None:
    return connection.execute(select(bases).where(bases.c.name == name)).first()


def save(
    tx: Transaction, name: str, department: str | None, description: str | None, country: str | None = None
) -> AnyRow:
    """Create the base, or change what is given. `country` is a code; an empty one takes it away."""
    given = {"department": department, "description": description}
    values: dict[str, str | None] = {field: value for field, value in given.items() if value is not None}
    if country is not None:
        values["country"] = country or None
    if (row := named(tx.connection, name)) is None:
        tx.create("base", bases, name=name, **{"department": "", "description": "", **values})
    else:
        tx.update("base", bases, row, "changed", **values)
    return tx.connection.execute(select(bases).where(bases.c.name == name)).one()


def note(tx: Transaction, document_id: int, *, failed_before: bool) -> None:
    """Make the event agree with the document. One that a person resolved opens again only for a new failure."""
    with_base = select(documents, bases.c.name.label("base"), bases.c.department).join(bases)
    document = tx.connection.execute(with_base.where(documents.c.id == document_id)).one()
    name, key = f"{document.base}/{document.path}", _KEY + document.uuid
    event = tx.connection.execute(select(events).where(events.c.key == key)).first()
    if document.error is None:
        if event and event.resolution is None:
            tx.update("event", events, event, "resolved", resolution=f"{name} has been read.", resolved_at=tx.now)
        return
    values = {
        "description": f"{name} could not be read, so searches do not find what it says. {document.error}",
        "links": [ref_of("document", name)],
    }
    if event is None:
        kind = {"event_type": EVENT_TYPE, "significance": SIGNIFICANCE, "failure": True, "data": {}}
        tx.create("event", events, department=document.department, key=key, at=tx.now, **kind, **values)
    elif failed_before:
        tx.update("event", events, event, "changed", **values)
    else:
        tx.update("event", events, event, "reopened", at=tx.now, resolution=None, resolved_at=None, **values)


def move(tx: Transaction, base: AnyRow) -> None:
    """Move the events that name a base's unreadable files to the base's new department."""
    for event in _events_of(tx.connection, documents.c.base_id == base.id):
        tx.update("event", events, event, "changed", department=base.department)


def erase_unreadable_events(tx: Transaction, document_ids: Sequence[int]) -> None:
    for batch in batches(document_ids):
        tx.erase("event", events, [event.id for event in _events_of(tx.connection, documents.c.id.in_(batch))])


def _events_of(connection: Connection, which: ColumnElement[bool]) -> Sequence[AnyRow]:
    return connection.execute(
        select(events).where(events.c.key.in_(select(_KEY + documents.c.uuid).where(which)))
    ).all()


class Document(Record):
    id: int
    ref: str
    base: str
    path: str
    title: str
    metadata: dict[str, str]
    characters: int
    error: str | None
    """Why it could not be read."""
    updated_at: datetime


@dataclass(frozen=True)
class Content:
    text: str
    headings: list[Heading]
    provisions: dict[str, list[Heading]]
    """The headings that define each provision, by its key."""
    pages: list[int]
    first_line: int | None

    def section_tree(self) -> tuple[list[int], list[int]]:
        """Return, for each heading, where its section ends, and the index of the heading above it or -1."""
        ends, parents = [len(self.text)] * len(self.headings), []
        above: list[int] = []
        for index, heading in enumerate(self.headings):
            while above and self.headings[above[-1]].level >= heading.level:
                ends[above.pop()] = heading.start
            parents.append(above[-1] if above else -1)
            above.append(index)
        return ends, parents


def content_digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def forget(tx: Transaction, document_ids: Sequence[int]) -> None:
    """Delete documents, and spare `sync` from reading their files again. Their tombstones keep them out."""
    for batch in batches(document_ids):
        followed = select(documents).where(documents.c.id.in_(batch), documents.c.origin_id.is_not(None))
        for row in tx.connection.execute(followed).all():
            pass_over(tx.connection, row.base_id, row.file, row.signature.partition("|")[0])
    erase(tx, document_ids)


def sighting(file: str, signature: str) -> str:
    """Return a digest that stands for a file until it is touched."""
    return content_digest(f"{file}\n{signature}".encode())


def pass_over(connection: Connection, base_id: int, file: str, signature: str) -> None:
    """Record that the file with this signature holds what was forgotten."""
    values = {"base_id": base_id, "digest": sighting(file, signature)}
    if not connection.execute(select(forgotten_documents).filter_by(**values)).first():
        connection.execute(forgotten_documents.insert(), values)


def was_forgotten(connection: Connection, base: str, files: Sequence[tuple[str, str, str | None]]) -> list[bool]:
    """Return whether each file, given as its path, its digest and its text if it was read, is a forgotten document.

    It is if it has the same bytes, or if it is at the same path and has not been cleaned.
    """
    keys = [(file_key(base, digest), file_key(base, content_digest(path.encode()))) for path, digest, _ in files]
    marks = Tombstones(connection, (key for pair in keys for key in pair))
    return [
        same in marks or (place in marks if text is None else marks.keep_out([place], text, label=path))
        for (same, place), (path, _, text) in zip(keys, files, strict=True)
    ]


def erase(tx: Transaction, document_ids: Sequence[int]) -> None:
    """Delete documents with their history, and the events that say that they could not be read."""
    erase_unreadable_events(tx, document_ids)
    tx.erase("document", documents, document_ids)


def forgotten(connection: Connection, base_id: int) -> set[str]:
    """Return the sightings that `pass_over` recorded."""
    return set(connection.scalars(select(forgotten_documents.c.digest).where(forgotten_documents.c.base_id == base_id)))


def row_at(connection: Connection, base_id: int, path: str) -> AnyRow | None:
    return connection.execute(select(documents).where(documents.c.base_id == base_id, documents.c.path == path)).first()


def listed(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Document]:
    query = select(documents, bases_table.c.name.label("base")).join(bases_table).where(in_scope(scope), *conditions)
    rows = connection.execute(query.order_by(bases_table.c.name, documents.c.path).limit(limit).offset(offset))
    return [Document(ref=document_ref(row.base, row.path), **row._mapping) for row in rows]


def by_refs(connection: Connection, scope: Scope, refs: Sequence[str]) -> dict[str, Document]:
    """Those of the `document:base/path` refs that exist in scope."""
    places = [name_in("document", ref).partition("/") for ref in refs]
    among = bases_table.c.name.in_({base for base, _, _ in places}), documents.c.path.in_({path for *_, path in places})
    return {document.ref: document for document in listed(connection, scope, *among) if document.ref in refs}


def with_metadata(connection: Connection, scope: Scope, wanted: Mapping[str, str]) -> frozenset[int]:
    """The ids of the documents that have all these values, whatever their case. A list matches by any of its items."""
    rows = connection.execute(select(documents.c.id, documents.c.metadata).join(bases_table).where(in_scope(scope)))
    folded = {key.lower(): fold(value) for key, value in wanted.items()}

    def has(metadata: dict[str, str], key: str, value: str) -> bool:
        return key in metadata and value in (stated := fold(metadata[key]), *stated.split(", "))

    return frozenset(row.id for row in rows if all(has(row.metadata, key, value) for key, value in folded.items()))


def contents(connection: Connection, document_ids: Sequence[int]) -> dict[int, Content]:
    columns = [column for column in document_contents.c if column.name != "upload"]
    rows = connection.execute(select(*columns).where(document_contents.c.document_id.in_(document_ids)))
    return {row.document_id: _content(row) for row in rows}


def _content(row: AnyRow) -> Content:
    headings = [Heading(*entry[:4]) for entry in row.headings]
    own: dict[str, list[Heading]] = {}
    shared: dict[str, list[Heading]] = {}
    for heading, (*_, keys) in zip(headings, row.headings, strict=True):
        for key in keys:
            (own if len(keys) == 1 else shared).setdefault(key, []).append(heading)
    # A heading such as "Artículos 10 a 20" stands only for those that have none of their own.
    return Content(row.text, headings, shared | own, row.pages, row.first_line)
