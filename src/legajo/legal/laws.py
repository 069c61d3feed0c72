"""The laws in scope, and law as an extension of documents: provisions, citations and the names of laws.

Search, deep reading and the gate all ask here which of the documents a legal reference points to.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from sqlalchemy import select

from legajo import lang
from legajo.config import BaseSettings
from legajo.core.access import Scope
from legajo.core.text import fold
from legajo.documents import catalogue
from legajo.documents.catalogue import Content, Document
from legajo.documents.library import Extension
from legajo.legal.names import (
    Law,
    LawNames,
    checked_country,
    countries_applied,
    countries_in,
    country_of_law,
    opening_title,
)
from legajo.legal.provisions import outline_provisions
from legajo.legal.references import find_in_query, find_references
from legajo.search.feed import Passage
from legajo.storage.database import Database
from legajo.storage.tables import bases as bases_table
from legajo.storage.tables import documents
from legajo.storage.transaction import AnyRow

if TYPE_CHECKING:
    from legajo.search.pool import Query


MAX_TERMS = 6

_CITATION = "cites:"

PROVISIONS_OF_A_LAW = 5
_CLOSING_PROVISIONS = ("additional", "transitional", "repealing", "final")


def legal_terms(query: str) -> tuple[str, ...]:
    """The legal terms for the query's everyday words, in its order. Where two phrases overlap the longer wins."""
    words = " ".join(re.findall(r"\w+", fold(query)))
    # Compiling every entry would add to each command's start-up.
    likely = [(phrases, terms) for starts, phrases, terms in _entries() if any(start in words for start in starts)]
    found = [(match.span(), terms) for phrases, terms in likely if (match := _pattern(phrases).search(words))]
    outermost = [
        (span, terms)
        for span, terms in found
        if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other, _ in found)
    ]
    return tuple(dict.fromkeys(terms for _, terms in sorted(outermost) if fold(terms) not in words))[:MAX_TERMS]


@cache
def _entries() -> list[tuple[list[str], str, str]]:
    lines = files(__package__).joinpath("legal_terms.txt").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(": ") for line in lines if line and not line.startswith("#"))
    return [([each.partition("*")[0] for each in phrases.split(", ")], phrases, terms) for phrases, terms in pairs]


def _pattern(phrases: str) -> re.Pattern[str]:
    longest_first = sorted(phrases.split(", "), key=len, reverse=True)
    return re.compile(r"\b(?:" + "|".join(longest_first).replace("*", r"\w*") + r")\b")


_law_names = lru_cache(8)(LawNames)


def provision_anchor(document_id: int, key: str) -> str:
    return f"provision:{document_id}:{key}"


def citation_link(law: str, key: str) -> str:
    """A link to another law, which may not have been added yet. `Laws.follow` resolves it at search time."""
    return f"{_CITATION}{key}:{law[:200]}"


def is_statute(title: str, base: str, path: str) -> bool:
    """Return whether a document with provisions is a law, by its names. Handbooks and contracts have them too."""
    names = f"{title} / {base} / {path}".replace("_", " ").replace("-", " ")
    return bool(lang.pattern("statute").search(lang.pattern("no statute").sub("", fold(names))))


class Laws:
    """The documents with provisions that one scope sees. Nothing is read until a reference needs it."""

    def __init__(
        self, database: Database, scope: Scope, settings: Mapping[str, BaseSettings], departments: Collection[str] = ()
    ) -> None:
        """`departments` are the asker's, which tell whose law is meant when nothing else does."""
        self._database, self._scope, self._settings, self._departments = database, scope, settings, departments

    def resolve(self, name: str) -> list[int]:
        """The ids of the documents that go by this title, number, initials or alias."""
        return _law_names(self._laws).resolve(name)

    @cached_property
    def countries(self) -> dict[int, str]:
        """The country of each law, by its id. Empty where it is not known."""
        return {law.id: law.country for law in self._laws}

    @cached_property
    def home(self) -> set[str]:
        """The country of the department's own laws or, if it has none, the one in its name: `legal/ecuador`."""
        for depth in sorted({name.count("/") for name in self._departments}, reverse=True):
            names = {name for name in self._departments if name and name.count("/") == depth}
            own = {self.countries[row.id] for row in self._rows if row.department in names} - {""}
            if found := own or countries_in(" ".join(name.rpartition("/")[2] for name in names)):
                return found
        return set()

    def named_in(self, query: str, abroad: Collection[int] = ()) -> tuple[str, ...]:
        """The anchors of the provisions that a query asks for. With no law named, those of every law.

        The laws that are `abroad` count only where no other goes by the name.
        """
        anchors = []
        for reference in find_in_query(query):
            ids = self.resolve(reference.law) if reference.law else []
            if not ids and not reference.tentative and not reference.law:
                ids = [law.id for law in self._laws]
            ids = [law_id for law_id in ids if law_id not in abroad] or ids
            keys = [key for cited in reference.provisions for key in reference.readings(cited)]
            anchors += [provision_anchor(document_id, key) for key in keys for document_id in ids]
        return tuple(anchors)

    def inform(self, query: "Query") -> "Query":
        """The query with what the laws add to it: the provisions that it names, and their terms for its words."""
        if not self._laws:
            return query
        applied = countries_applied(query.text)
        abroad = self._abroad(query.text, applied)
        statutes = frozenset(row.id for row in self._rows if is_statute(row.title, row.name, row.path))
        return replace(
            query,
            named=(*query.named, *self.named_in(query.text, abroad)),
            favoured=frozenset(law.id for law in self._laws if abroad and law.country in applied),
            demoted=abroad,
            synonyms=legal_terms(query.text) if statutes else (),
            formal=statutes,
            follow=self.follow,
        )

    def follow(self, link: str) -> list[str]:
        if not link.startswith(_CITATION):
            return [link]
        key, _, law = link.removeprefix(_CITATION).partition(":")
        return [provision_anchor(document_id, key) for document_id in self.resolve(law)]

    def _abroad(self, query: str, applied: set[str]) -> frozenset[int]:
        """The laws of other countries than the one that the query, or else the department, is about."""
        held = set(self.countries.values()) - {""}
        if len(held) < 2:
            return frozenset()
        wanted = (applied & held) or (self.home & held) or (countries_in(query) & held)
        return frozenset(law.id for law in self._laws if wanted and law.country and law.country not in wanted)

    @cached_property
    def _laws(self) -> tuple[Law, ...]:
        return tuple(
            Law(
                row.id,
                row.title,
                row.path,
                self._aliases(row.name, row.path, row.metadata),
                country_of_law(row.title, row.metadata, row.country, f"{row.name}/{row.path}"),
            )
            for row in self._rows
        )

    @cached_property
    def _rows(self) -> list[AnyRow]:
        of_base = bases_table.c.name, bases_table.c.department, bases_table.c.country
        columns = select(documents.c.id, documents.c.title, documents.c.path, documents.c.metadata, *of_base)
        query = columns.join(bases_table).where(documents.c.has_provisions, catalogue.in_scope(self._scope))
        with self._database.read() as connection:
            return list(connection.execute(query.order_by(documents.c.id)))

    def _aliases(self, base: str, path: str, metadata: dict[str, str]) -> tuple[str, ...]:
        configured = self._settings[base].aliases if base in self._settings else {}
        stated = (alias.strip() for alias in metadata.get("aliases", "").split(","))
        return (*(alias for alias, target in configured.items() if fold(target) == fold(path)), *filter(None, stated))


class LegalExtension(Extension):
    """Any document's provisions can be asked for by number. Only a statute's are ranked as law."""

    def provisions(self, headings: Iterable[str]) -> Sequence[Sequence[str]]:
        return outline_provisions(headings)

    def title(self, opening: str) -> str:
        return opening_title(opening)

    def country(self, stated: str) -> str | None:
        return checked_country(stated)

    def is_cited_by_number(self, document: Document, content: Content) -> bool:
        return bool(content.provisions) and is_statute(document.title, document.base, document.path)

    def linked(
        self, document: Document, content: Content, passages: Iterable[tuple[int, Passage]]
    ) -> Iterator[Passage]:
        defined = sorted((heading.start, key) for key, headings in content.provisions.items() for heading in headings)
        is_law = aside = self.is_cited_by_number(document, content) and len(defined) >= PROVISIONS_OF_A_LAW
        for start, passage in passages:
            anchors = []
            while defined and defined[0][0] <= start:
                key = defined.pop(0)[1]
                anchors.append(provision_anchor(document.id, key))
                aside = is_law and key.startswith(_CLOSING_PROVISIONS)
            cited = _cited(document.id, passage.text, has_provisions=bool(content.provisions))
            yield replace(passage, anchors=(*passage.anchors, *anchors), links=(*passage.links, *cited), aside=aside)

    def provisions_named(self, name: str, defined: Collection[str]) -> list[str]:
        # A bare number, as in "15 días", names none.
        references = [reference for reference in find_in_query(name) if not reference.tentative]
        return [key for reference in references for key in reference.locate(defined).values() if key]

    def names_a_document(self, words: str) -> bool:
        return any(reference.law for reference in find_references(words))

    def in_scope(
        self, database: Database, scope: Scope, settings: Mapping[str, BaseSettings], departments: Collection[str] = ()
    ) -> Laws:
        return Laws(database, scope, settings, departments)


def _cited(document_id: int, text: str, *, has_provisions: bool) -> list[str]:
    links = []
    for reference in find_references(text):
        for key in () if reference.is_range or reference.cited_earlier else reference.provisions:
            if reference.law and not reference.same_law:
                links.append(citation_link(reference.law, key))
            elif has_provisions:
                links.append(provision_anchor(document_id, key))
    return list(dict.fromkeys(links))
