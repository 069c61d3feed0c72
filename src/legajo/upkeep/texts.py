"""The text that records hold, and finding a name or a copy in it."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count
from typing import Any, Self

from sqlalchemy import Column, ColumnElement, Connection, Select, Table, Text, cast, select, true

from legajo.core.access import Caller, Scope
from legajo.core.records import kind_of, name_in, ref_of
from legajo.core.text import fold, one_line
from legajo.documents.catalogue import in_scope
from legajo.errors import InvalidInput
from legajo.memory import notes
from legajo.memory.kinds import KINDS
from legajo.memory.kinds import TABLES as MEMORIES
from legajo.storage.tables import (
    agents,
    answered,
    attempts,
    bases,
    credit,
    documents,
    events,
    history,
    tasks,
    unanswered,
)
from legajo.storage.tombstones import NameDigest, name_digest
from legajo.storage.transaction import AnyRow, batches, within
from legajo.upkeep import Mention

INDEXED: dict[str, Table] = {**MEMORIES, "task": tasks, "document": documents}
QUESTIONS: dict[str, Table] = {"answered": answered, "unanswered": unanswered}
TABLES: dict[str, Table] = {**INDEXED, **QUESTIONS}
_NAMES: dict[str, ColumnElement[str]] = {
    **{name: kind.table.c[kind.named_by] for name, kind in KINDS.items() if kind.named_by != "id"},
    "document": bases.c.name + "/" + documents.c.path,
}
_MAX_IN_FOCUS = 5000
Key = tuple[str, int]

# Whatever is not listed counts as text, so a column added later is searched too.
_BOOKKEEPING = frozenset(
    {"uuid", "author", "updated_by", "agent", "department", "model", "signature", "digest", "wording_key", "standing"}
    | {"settled_by", "flag_cause", "rules"}
    | {"superseded_by", "links", "sources", "playbook", "playbooks", "credited", "used", "bases", "brief"}
    | {"headings", "pages", "upload", "error"}
)
QUOTING = frozenset(
    {"lesson_evidence.text", "playbooks.flag", "lessons.flag", "attempts.output", "attempts.findings"}
    | {"evidence", "counter_evidence", "flag"}
)
"""The columns, and their fields in history, whose text is often taken from elsewhere or shared by many records."""
_ROWS_TO_A_READ = 100

FORGOTTEN = "[forgotten]"
MIN_WORDS = 4
"""A shorter text could have been written twice by chance."""
MIN_LINE_WORDS = 6
# Past this, a text is recognised by its lines, and a line by its stretches.
_MAX_WORDS = 60
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")

_MENTIONS_WORD = re.compile(r"[^\W_]+")
# A letter or digit of a script that puts spaces between its words.
_SPACED = r"[^\W_\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"
_CONTEXT_CHARS = 60
_PROSE_FIELDS = ("description", "persona")


@dataclass(frozen=True)
class Focus:
    """The records to look at, as their ids by kind. Of a kind that is not listed, all of them."""

    ids: Mapping[str, list[int]] = field(default_factory=dict)

    @classmethod
    def on(cls, keys: Iterable[Key]) -> Self:
        """Narrow the kinds that grow with use to these records."""
        ids: dict[str, set[int]] = {kind: set() for kind in ("event", "task", "instruction", "note", "document")}
        for kind, item_id in keys:
            if kind in ids:
                ids[kind].add(item_id)
        return cls({kind: sorted(own) for kind, own in ids.items() if len(own) <= _MAX_IN_FOCUS})

    def has(self, kind: str, column: ColumnElement[int]) -> ColumnElement[bool]:
        """Return the condition that a column holds the id of a record in focus."""
        return column.in_(self.ids[kind]) if kind in self.ids else true()


EVERYTHING = Focus()


@dataclass(frozen=True, slots=True)
class Item:
    kind: str
    id: int
    ref: str
    department: str


def items_in_scope(connection: Connection, scope: Scope, focus: Focus = EVERYTHING) -> Iterator[Item]:
    """Every record in scope, deleted notes included. Those that go by a name are listed whatever the focus."""
    for kind, table in TABLES.items():
        listing = _listing(kind, scope).where(true() if kind in _NAMES else focus.has(kind, table.c.id))
        for item_id, name, department in connection.execute(listing).all():
            yield Item(kind, item_id, ref_of(kind, name), department)


def _listing(kind: str, scope: Scope) -> Select[int, str, str]:
    table = TABLES[kind]
    named = select(table.c.id, _NAMES.get(kind, cast(table.c.id, Text)).label("name")).order_by(table.c.id)
    if table is documents:
        return named.add_columns(bases.c.department).join_from(documents, bases).where(in_scope(scope))
    seen = KINDS[kind].seen_by(scope) if kind in KINDS else within(scope, table.c.department)
    visible = named.add_columns(table.c.department).where(seen)
    # A question with no department was asked by someone who sees everything, so it may be about anything.
    return visible.where(table.c.department != "") if kind in QUESTIONS and scope.departments is not None else visible


def present_values(
    connection: Connection, kind: str, ids: Sequence[int] | None = None
) -> Iterator[tuple[int, str, Any]]:
    """Each value as it is now, with its record's id and its `table.column`."""
    table = TABLES[kind]
    parts = (
        key.parent
        for other in table.metadata.sorted_tables
        for key in other.foreign_keys
        if key.references(table) and other not in TABLES.values()
    )
    for owner in (table.c.id, *parts):
        columns = [column for column in owner.table.c if column.name not in _BOOKKEEPING and column is not owner]
        for item_id, *values in _read(connection, owner, columns, ids):
            for column, value in zip(columns, values, strict=True):
                if value and isinstance(value, str | list | dict):
                    yield item_id, f"{owner.table.name}.{column.name}", value


def past_values(
    connection: Connection, kind: str, ids: Sequence[int] | None = None, *conditions: Any
) -> Iterator[tuple[int, str, Any]]:
    """Each value in history, with its record's id and its field."""
    columns = [history.c.before, history.c.after]
    entries = _read(connection, history.c.item_id, columns, ids, history.c.kind == kind, *conditions)
    for item_id, *sides in entries:
        for side in filter(None, sides):
            for name, value in side.items():
                if (
                    name not in _BOOKKEEPING
                    and name.rpartition("_")[2] != "at"
                    and isinstance(value, str | list | dict)
                ):
                    yield item_id, name, value


def _read(
    connection: Connection, owner: Column[int], columns: list[Column[Any]], ids: Sequence[int] | None, *conditions: Any
) -> Iterator[Any]:
    query = select(owner, *columns).where(*conditions).execution_options(yield_per=_ROWS_TO_A_READ)
    for part in [query] if ids is None else (query.where(owner.in_(batch)) for batch in batches(ids)):
        with connection.execute(part) as found:
            yield from found


Words = tuple[str, ...]


class Quotes:
    """Whole texts, and their lines, as runs of words: case, spacing and punctuation do not matter."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._runs: set[Words] = set()
        self._lengths: dict[Words, set[int]] = defaultdict(set)
        for text in texts:
            if MIN_WORDS <= len(whole := _words(text)) <= _MAX_WORDS:
                self._add(whole)
            for line in map(_words, text.splitlines()):
                if len(line) >= MIN_LINE_WORDS:
                    for start in range(0, len(line), _MAX_WORDS):
                        self._add(line[max(min(start, len(line) - _MAX_WORDS), 0) : start + _MAX_WORDS])

    def found_in(self, text: str) -> set[Words]:
        words = _words(text)
        return {words[start:end] for start, end in self._matches(words)}

    def discard(self, runs: Iterable[Words]) -> None:
        self._runs.difference_update(runs)

    def redacted(self, text: str) -> str:
        matches = list(self._matches(_words(text)))
        if not matches:
            return text
        spans = [word.span() for word in _WORD.finditer(text)]
        parts, reached, covered = [], 0, -1
        for start, end in matches:
            if start > covered:
                parts += [text[reached : spans[start][0]], FORGOTTEN]
            covered = max(covered, end)
            reached = spans[covered - 1][1]
        return "".join(parts) + text[reached:]

    def _add(self, run: Words) -> None:
        if sum(map(str.isalpha, run)) > 1:  # a date or a row of figures is nobody's wording
            self._runs.add(run)
            self._lengths[run[:MIN_WORDS]].add(len(run))

    def _matches(self, words: Words) -> Iterator[tuple[int, int]]:
        openings = zip(*(words[skip:] for skip in range(MIN_WORDS)), strict=False)
        for start in compress(count(), map(self._lengths.__contains__, openings)):
            for length in self._lengths[words[start : start + MIN_WORDS]]:
                if start + length <= len(words) and words[start : start + length] in self._runs:
                    yield start, start + length


def _words(text: str) -> Words:
    return tuple(map(str.lower, _WORD.findall(text)))


class Name:
    """Whole words in their order, whatever their case, their accents and the signs between them."""

    def __init__(self, name: str) -> None:
        words = _MENTIONS_WORD.findall(fold(name))
        if not words:
            raise InvalidInput('Give a name to look for, such as "Ana García".')
        before = f"(?<!{_SPACED})" if re.match(_SPACED, words[0][0]) else ""
        after = f"(?!{_SPACED})" if re.match(_SPACED, words[-1][-1]) else ""
        self.hidden = name_digest(name)
        self._first = words[0]
        self._pattern = re.compile(before + r"[\W_]+".join(words) + after)

    def excerpt(self, text: str) -> str | None:
        """The text around the first mention, if there is one."""
        folded = fold(text)
        if self._first not in folded or not (match := self._pattern.search(folded)):
            return None
        shown = text if len(text) == len(folded) else folded
        return one_line(shown[max(match.start() - _CONTEXT_CHARS, 0) : match.end() + _CONTEXT_CHARS])


def find(connection: Connection, scope: Scope, name: Name | NameDigest) -> list[Mention]:
    items = {(item.kind, item.id): item for item in items_in_scope(connection, scope)}
    excerpts: dict[tuple[str, int], str] = {}
    for kind in TABLES:
        for item_id, value in _values(connection, scope, kind):
            key = kind, item_id
            if key in items and key not in excerpts and (excerpt := name.excerpt(_flat(value))):
                excerpts[key] = excerpt
    return [Mention(ref=item.ref, excerpt=excerpts[key]) for key, item in items.items() if key in excerpts]


def in_pointers(connection: Connection, scope: Scope, name: Name | NameDigest, focus: Focus) -> set[str]:
    """The refs that have the name and that records point to. A deleted file lives on in them."""
    own_tasks = within(scope, tasks.c.department) & focus.has("task", tasks.c.id)
    holders = (
        select(events.c.links).where(within(scope, events.c.department), focus.has("event", events.c.id)),
        select(tasks.c.credited).where(own_tasks),
        select(attempts.c.used).join(tasks).where(own_tasks),
    )
    refs = {ref for query in holders for held in connection.scalars(query) for ref in held or ()}
    if scope == Scope():
        refs.update(connection.scalars(select(credit.c.ref)))
    named = (ref for ref in refs if kind_of(ref) in ("note", "playbook", "document"))
    return {ref for ref in named if name.excerpt(name_in(kind_of(ref), ref))}


def clear_descriptions(connection: Connection, caller: Caller, name: NameDigest) -> tuple[list[str], list[str]]:
    """Take a name out of the caller's bases' descriptions and agents' profiles, and out of their history.

    Returns the refs of those that changed, and of those that are called by the name, which only a person can rename.
    """
    changed, called = [], []
    listings = (("base", bases, in_scope(caller.scope())), ("agent", agents, agents.c.id.is_not(None)))
    for kind, table, seen in listings:
        for row in connection.execute(select(table).where(seen)).all():
            department = row.department if kind == "base" else row.settings.get("department", "")
            if not caller.owns(department):
                continue
            entries = connection.execute(select(history).filter_by(kind=kind, item_id=row.id)).all()
            cleared = [_clear_row(connection, history, entry, name) for entry in entries]
            if _clear_row(connection, table, row, name) or any(cleared):
                changed.append(ref_of(kind, row.name))
            if name.excerpt(row.name):
                called.append(ref_of(kind, row.name))
    return changed, called


def _clear_row(connection: Connection, table: Table, row: AnyRow, name: NameDigest) -> bool:
    stored = row._asdict()
    if (cleared := _cleared(stored, name)) != stored:
        connection.execute(table.update().filter_by(id=row.id).values(cleared))
    return cleared != stored


def _cleared(values: dict[str, Any], name: NameDigest) -> dict[str, Any]:
    cleared: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            cleared[key] = _cleared(value, name)
            continue
        cleared[key] = value
        for start, end in reversed(list(name.spans(value))) if key in _PROSE_FIELDS and value else ():
            cleared[key] = cleared[key][:start] + FORGOTTEN + cleared[key][end:]
    return cleared


def _values(connection: Connection, scope: Scope, kind: str) -> Iterator[tuple[int, Any]]:
    past = past_values(connection, kind, None, ~notes.is_withheld(scope))
    for item_id, column, value in chain(present_values(connection, kind), past):
        if scope == Scope() or column != "attempts.findings":  # they may quote a base that is out of scope
            yield item_id, value
    if kind == "task":  # an imported ticket's agent is a person
        yield from ((task.id, task.agent) for task in connection.execute(select(tasks.c.id, tasks.c.agent)).all())


def _flat(value: Any) -> str:
    """With the keys and numbers of an event's data, where a name or a telephone number may also be."""
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_flat(inner)}" for key, inner in value.items())
    if isinstance(value, list):
        return "\n".join(map(_flat, value))
    return value if isinstance(value, str) else json.dumps(value)
