"""Which of the documents in scope a legal reference points to. Search, deep reading and the gate all ask here."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, lru_cache

from sqlalchemy import select

from legajo.access import Scope
from legajo.config import BaseSettings
from legajo.knowledge import bases
from legajo.knowledge.glossary import legal_terms
from legajo.knowledge.provisions import Law, LawNames, find_in_query
from legajo.search.query import Query
from legajo.storage.database import Database
from legajo.storage.tables.knowledge import bases as bases_table
from legajo.storage.tables.knowledge import documents
from legajo.text import fold

_CITATION = "cites:"
_law_names = lru_cache(8)(LawNames)


def provision_anchor(document_id: int, key: str) -> str:
    return f"provision:{document_id}:{key}"


def citation_link(law: str, key: str) -> str:
    """A link to another law, which may not have been added yet. `Laws.follow` resolves it at search time."""
    return f"{_CITATION}{key}:{law[:200]}"


class Laws:
    """The documents with provisions that one scope sees. Nothing is read until a reference needs it."""

    def __init__(self, database: Database, scope: Scope, settings: Mapping[str, BaseSettings]) -> None:
        self._database, self._scope, self._settings = database, scope, settings

    def resolve(self, name: str) -> list[int]:
        """The ids of the documents that go by this title, number, initials or alias."""
        return _law_names(self._laws).resolve(name)

    def named_in(self, query: str) -> tuple[str, ...]:
        """The anchors of the provisions that a query asks for. With no law named, those of every law."""
        anchors = []
        for reference in find_in_query(query):
            ids = self.resolve(reference.law) if reference.law else []
            if not ids and not reference.tentative and not reference.law:
                ids = [law.id for law in self._laws]
            keys = [key for cited in reference.provisions for key in reference.readings(cited)]
            anchors += [provision_anchor(document_id, key) for key in keys for document_id in ids]
        return tuple(anchors)

    def inform(self, query: Query) -> Query:
        """The query with what the laws add to it: the provisions that it names, and their terms for its words."""
        if not self._laws:
            return query
        return replace(
            query,
            named=(*query.named, *self.named_in(query.text)),
            synonyms=legal_terms(query.text),
            formal=frozenset(law.id for law in self._laws),
            follow=self.follow,
        )

    def follow(self, link: str) -> list[str]:
        if not link.startswith(_CITATION):
            return [link]
        key, _, law = link.removeprefix(_CITATION).partition(":")
        return [provision_anchor(document_id, key) for document_id in self.resolve(law)]

    @cached_property
    def _laws(self) -> tuple[Law, ...]:
        columns = select(documents.c.id, documents.c.title, documents.c.path, documents.c.metadata, bases_table.c.name)
        query = columns.join(bases_table).where(documents.c.has_provisions, bases.in_scope(self._scope))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(documents.c.id)).all()
        return tuple(Law(row.id, row.title, row.path, self._aliases(row.name, row.path, row.metadata)) for row in rows)

    def _aliases(self, base: str, path: str, metadata: dict[str, str]) -> tuple[str, ...]:
        configured = self._settings[base].aliases if base in self._settings else {}
        stated = (alias.strip() for alias in metadata.get("aliases", "").split(","))
        return (*(alias for alias, target in configured.items() if fold(target) == fold(path)), *filter(None, stated))
