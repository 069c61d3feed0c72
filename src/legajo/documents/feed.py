"""Documents as the index takes them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from legajo.core.access import Scope
from legajo.core.dates import parse_time
from legajo.documents import catalogue
from legajo.documents.catalogue import Content, Document
from legajo.documents.extension import Extension
from legajo.errors import InvalidInput
from legajo.search import markdown
from legajo.search.feed import Item, Passage, Source
from legajo.search.passages import passages_of, with_page_breaks
from legajo.storage.tables.knowledge import documents as table

_DATE_FIELDS = ("date", "fecha", "last_updated", "updated", "publication_date", "created")
_WORD = re.compile(r"[^\W\d_]{3,}")
_TITLE_LINE = re.compile(r"\s*(.{2,150}?)\s*(?:\n|[.:] )")


def sources(extension: Extension) -> dict[str, Source]:
    """Return what feeds the index with documents."""
    return {"document": partial(_documents, extension)}


def _documents(extension: Extension, connection: Connection, ids: Sequence[int]) -> Iterator[Item]:
    contents = catalogue.contents(connection, ids)
    for document in catalogue.listed(connection, Scope(), table.c.id.in_(ids)):
        if document.id in contents:
            passages = list(_passages(document, contents[document.id], extension))
            title = document.title or document.path
            yield Item(document.id, document.ref, document.base, passages, title, _date(document), may_be_copy=True)


def _passages(document: Document, content: Content, extension: Extension) -> Iterator[Passage]:
    from legajo.documents.convert import SUFFIXES, suffix_of

    is_file = suffix_of(document.path) in SUFFIXES
    name = markdown.file_title(document.path) if is_file else document.path
    # A text with no title of its own often opens with one.
    opening = None if document.title else _TITLE_LINE.match(content.text)
    names = [document.title, name, opening[1] if opening else "", *document.metadata.get("aliases", "").split(",")]
    found = passages_of(
        content.text,
        with_page_breaks(content.text, content.headings, content.pages),
        title=document.title or (" ".join(re.split(r"[-_\s]+", name)) if is_file and _WORD.search(name) else ""),
        anchors=(document.ref, *markdown.anchors_for(*names)),
        pages=content.pages,
        first_line=content.first_line,
        fields=document.metadata,
        keep_numbering=extension.is_cited_by_number(document, content),
    )
    return extension.linked(document, content, ((span.start, passage) for span, passage in found))


def _date(document: Document) -> datetime | None:
    for field in _DATE_FIELDS:
        with suppress(KeyError, InvalidInput):
            return parse_time(document.metadata[field])
    return None
