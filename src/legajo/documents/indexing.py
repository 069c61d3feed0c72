"""Documents as the index takes them, and what a field of work, such as law, may add to that.

Documents know only this interface. `operations.services` chooses what implements it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection

from legajo.config import BaseSettings
from legajo.core.access import Scope
from legajo.core.dates import parse_time
from legajo.documents import catalogue
from legajo.documents.catalogue import Content, Document
from legajo.errors import InvalidInput
from legajo.search import markdown
from legajo.search.feed import Item, Passage, Source
from legajo.search.passages import passages_of, with_page_breaks
from legajo.storage.database import Database
from legajo.storage.tables import documents as table

if TYPE_CHECKING:
    from legajo.search.pool import Query

_DATE_FIELDS = ("date", "fecha", "last_updated", "updated", "publication_date", "created")
_WORD = re.compile(r"[^\W\d_]{3,}")
_TITLE_LINE = re.compile(r"\s*(.{2,150}?)\s*(?:\n|[.:] )")


class InScope(Protocol):
    """What an extension knows of the documents that one caller sees."""

    def resolve(self, name: str) -> list[int]:
        """Return the ids of the documents that go by this name in the field."""

    def inform(self, query: "Query") -> "Query":
        """Return the query with the passages that it names, and the field's terms for its words."""


class Extension(Protocol):
    """A provision is a numbered part of a document, which others cite. Its key is the same however it is spelled."""

    def provisions(self, headings: Iterable[str]) -> Sequence[Sequence[str]]:
        """Storing: return the keys of the provisions that each heading defines."""

    def title(self, opening: str) -> str:
        """Storing: return the title in the text before the first heading of a document with provisions."""

    def country(self, stated: str) -> str | None:
        """Storing: return the code of a base's country, or None for an empty name. Raises `InvalidInput`."""

    def is_cited_by_number(self, document: Document, content: Content) -> bool:
        """Indexing: return whether the numbers of a document's headings are part of what is searched."""

    def linked(
        self, document: Document, content: Content, passages: Iterable[tuple[int, Passage]]
    ) -> Iterator[Passage]:
        """Indexing: add anchors and links to a document's passages, which come in order, each after its offset."""

    def provisions_named(self, name: str, defined: Collection[str]) -> list[str]:
        """Reading: return those of a document's keys that a name such as "art. 9" means."""

    def names_a_document(self, words: str) -> bool:
        """Reading: return whether the words say which document their provision is in."""

    def in_scope(
        self, database: Database, scope: Scope, settings: Mapping[str, BaseSettings], departments: Collection[str] = ()
    ) -> InScope:
        """Searching and reading: return what is known of the bases in `scope`. `departments` are the asker's."""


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
