"""The two tools on documents: `knowledge_search` and `read_document`."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from legajo.agent.chats import Source
from legajo.agent.profiles import Grant
from legajo.agent.sources import Ledger, heading, passage
from legajo.agent.tools import Arguments, Backend, Conditions, Names, Reach, Reply, fenced, field, schema
from legajo.core.access import department_name
from legajo.core.records import name_in
from legajo.core.text import one_line, shorten
from legajo.documents.catalogue import Base, Document
from legajo.documents.reading import (
    ALL_ROWS,
    Reading,
    TableRow,
    matching_rows,
    outline_text,
    rows_in,
    words_that_select,
)
from legajo.errors import InvalidInput, NotFound
from legajo.search.feed import Hit, SearchResult

EVERYTHING = "*"
MAX_LISTED = 10_000
"""Of one base. A longer list is narrowed by metadata."""
MAX_DESCRIPTION_CHARS, MAX_FIELDS_CHARS = 300, 1500
VALUES_TO_A_FIELD = 8
TABLES_COUNTED = 2
_CONDITION_BREAK = re.compile(r";| AND |,(?=[^,;=]+=)")
_FIELD = re.compile(r"([^=:<>!]+)(?:==?|:)(.+)")

MAX_BASE_LIST_CHARS = 1200
MAX_CHARS_TO_A_BASE = 700
_ROOM_FOR_NOTES = 1500


def metadata_in(where: str) -> dict[str, str]:
    """Read `status=signed; year=2026`."""
    metadata = {}
    for condition in filter(None, map(one_line, _CONDITION_BREAK.split(where))):
        if not (match := _FIELD.fullmatch(condition)):
            raise InvalidInput("Write where as field=value, with ; between several. Or leave it out.")
        metadata[match[1].strip("\"' ")] = match[2].strip("\"' ")
    return metadata


def documents(backend: Backend, bases: Sequence[str], metadata: dict[str, str], offset: int, room: int) -> Reply:
    """List the documents from `offset` on, as far as `room` characters go, and say how many there are."""
    of_bases = [backend.list_documents(base, metadata=metadata, limit=MAX_LISTED) for base in bases]
    found = [document for listed in of_bases for document in listed]
    summary = f"Listed the documents: {len(found)} found"
    if not found:
        return Reply(none_with_that_metadata(backend, bases) if metadata else "No documents.", summary, found=0)
    lines: list[str] = []
    for line in map(_line, found[offset:]):
        room -= len(line) + 1
        if lines and room < 0:
            break
        lines.append(line)
    is_cut = any(len(listed) == MAX_LISTED for listed in of_bases)
    parts = [f"Documents: {len(found)}{' or more. Narrow the list with where' if is_cut else ''}."]
    parts.append(fenced("\n".join(lines)) if lines else "There is nothing more from that offset.")
    if (following := offset + len(lines)) < len(found):
        parts.append(f"There are more. Call knowledge_search again with the same arguments and offset={following}.")
    return Reply("\n".join(parts), summary, found=len(found))


def none_with_that_metadata(backend: Backend, bases: Sequence[str]) -> str:
    """Return a reply that names the fields and the commonest values that the documents do have."""
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for base in bases:
        for document in backend.list_documents(base, limit=MAX_LISTED):
            for name, value in document.metadata.items():
                values[name][shorten(one_line(value), 40)] += 1
    if not values:
        return "These documents have no metadata. Leave out where. To filter a table, give read_document its rows."
    lines = [
        f"{name}: {', '.join(value for value, _ in counts.most_common(VALUES_TO_A_FIELD))}"
        for name, counts in sorted(values.items(), key=lambda field: -field[1].total())
    ]
    fields = fenced(shorten("\n".join(lines), MAX_FIELDS_CHARS))
    return f"Nothing was found with that metadata. Leave out where, or use these fields and values:\n{fields}"


def rows_left_out(backend: Backend, query: str, hits: Sequence[Hit]) -> list[str]:
    """Return a note for each table that has more rows like those in the hits, lest a part be taken for the whole."""
    shown: dict[str, list[TableRow]] = defaultdict(list)
    for hit in hits:
        if hit.partial and (rows := list(rows_in(hit.text))):
            shown[hit.ref] += rows
    notes = []
    for ref, rows in list(shown.items())[:TABLES_COUNTED]:
        words = words_that_select(query[:1000], rows) or ALL_ROWS
        try:
            total = backend.read(ref, base=[hit.base for hit in hits if hit.base], rows=words).matches or 0
        except NotFound:  # it was removed since the search
            continue
        if (given := len(matching_rows(rows, words))) < total:
            name = name_in("document", ref)
            which = f"table rows of {name}" + ("" if words == ALL_ROWS else f' that have "{words}"')
            notes.append(
                f"Only {given} of the {total} {which} are shown. "
                f'To list or count them: read_document(document="{name}", rows="{words}")'
            )
    return notes


def _line(document: Document) -> str:
    facts = [document.title, *(f"{name}: {value}" for name, value in document.metadata.items() if name != "title")]
    about = "could not be read" if document.error else "; ".join(filter(None, facts))
    name = name_in("document", document.ref)
    return f"{name} ({shorten(one_line(about), MAX_DESCRIPTION_CHARS)})" if about else name


class SearchArguments(Arguments):
    query: str
    bases: Names = []
    count: int | None = None
    threshold: float | None = None
    where: Conditions = ""
    offset: int = 0


class KnowledgeSearch:
    name = "knowledge_search"
    read_only = True

    def __init__(self, backend: Backend, grant: Grant, reach: Reach, ledger: Ledger, reply_chars: int) -> None:
        self._backend, self._grant, self._reach, self._ledger = backend, grant, reach, ledger
        self._reply_chars = reply_chars
        self._policy = grant.settings.search
        self._left = self._policy.max_passages
        self._last_miss = ("", 0.0)

    @property
    def description(self) -> str:
        return (
            "Search the organisation's documents. Call it before you answer any question of fact, whatever the "
            f"topic, and again with other words if need be. Bases:\n{_base_list(self._grant.bases)}"
        )

    @property
    def schema(self) -> dict[str, Any]:
        count, threshold = self._policy.count, self._policy.threshold
        return schema(
            ["query"],
            query=field("string", "A full question, about one thing. * lists the documents."),
            bases=field("array", "Leave out for all.", items={"type": "string"}),
            count=field("integer", f"Leave out for {count.default} passages. At most {count.max}."),
            threshold=field(
                "number",
                f"Least relevance. Start with {threshold.default:g}, the default. "
                f"If nothing is found, lower it, down to {threshold.min:g}.",
            ),
            where=field("string", "Metadata filter: status=signed"),
            offset=field("integer", "To go on with a list."),
        )

    def new_turn(self) -> None:
        self._left = self._policy.max_passages

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked = SearchArguments.model_validate(given)
        allowed = self._reach.bases()
        bases = _chosen(asked.bases, allowed)
        metadata = metadata_in(asked.where)
        if asked.query.strip() == EVERYTHING:
            return documents(self._backend, bases, metadata, max(asked.offset, 0), self._reply_chars // 2)
        others = [name for name in allowed if name not in bases]
        count, threshold, notes = self._bounded(asked)
        result = self._find(asked.query, bases, count, threshold, metadata)
        found, left = len(result.hits), self._left
        if found:
            blocks = self._blocks(result.hits)
            shown = [hit for hit in result.hits if self._ledger.resends or self._ledger.holding(_source(hit))]
            blocks += rows_left_out(self._backend, asked.query, shown)
        elif metadata and not result.nearest:
            blocks = [none_with_that_metadata(self._backend, bases)]
        else:
            blocks = [self._hint(asked.query, [] if metadata else others, threshold, result, filtered=bool(metadata))]
        notices = [shorten(notice, 300) for notice in result.notices]
        summary = f'Searched for "{shorten(one_line(asked.query), 100)}" at threshold {threshold:g}: {found} found'
        return Reply(
            "\n\n".join([*blocks, *notes, *notices]),
            ". ".join([summary, *notices[:1]]),
            found=found,
            threshold=threshold,
            given=left - self._left,
        )

    def _bounded(self, asked: SearchArguments) -> tuple[int, float, list[str]]:
        policy, notes = self._policy, []
        count = policy.count.default if asked.count is None else min(max(asked.count, 1), policy.count.max)
        threshold = policy.threshold.default if asked.threshold is None else min(asked.threshold, 1)
        if (asked.count or 0) > count:
            notes.append(f"The count was lowered to {count}, the most allowed.")
        if threshold < policy.threshold.min:
            threshold = policy.threshold.min
            notes.append(f"The threshold was raised to {threshold:g}, the lowest allowed.")
        return count, threshold, notes

    def _find(
        self, query: str, bases: list[str], count: int, threshold: float, metadata: dict[str, str] | None = None
    ) -> SearchResult:
        policy = self._policy
        return self._backend.find(
            query,
            bases=bases,
            limit=count,
            threshold=threshold,
            mode=policy.mode,
            rerank=policy.rerank,
            graph=policy.graph,
            metadata=metadata,
        )

    def _blocks(self, hits: list[Hit]) -> list[str]:
        settings = self._grant.settings
        blocks: list[str] = []
        notes, described = {}, set()
        room = self._reply_chars - min(_ROOM_FOR_NOTES, self._reply_chars // 8)
        for hit in hits:
            found = _source(hit)
            known = self._ledger.holding(found)
            if not known and not self._left:
                notes["cap"] = (
                    f"More was found, but the limit of {self._policy.max_passages} passages for this turn "
                    "has been reached. Answer with what you have."
                )
                continue
            size = len(passage(found, "" if known else hit.text, settings, described=True) + _read_on(hit))
            if blocks and size > room:
                notes["size"] = "More was found than fits in one reply. Search again to get the rest."
                break
            if known:
                block = f"{heading(known, settings)}: already given above."
            else:
                source = self._ledger.enter(found)
                block = passage(source, hit.text, settings, described=hit.ref not in described) + _read_on(hit)
                described.add(hit.ref)
                self._left -= 1
            blocks.append(block)
            room -= len(block) + len("\n\n")
        return [*dict.fromkeys(blocks), *notes.values()]

    def _hint(self, query: str, others: list[str], threshold: float, result: SearchResult, *, filtered: bool) -> str:
        floor = self._policy.threshold.min
        elsewhere = self._find(query, others, 1, floor).hits if others else []
        # With the number nowhere, the nearest passage is about another invoice than the one that was asked for.
        nearest = None if result.missing else result.nearest
        reachable = [hit for hit in (nearest, *elsewhere) if hit and hit.relevance >= floor]
        best = max(reachable, key=lambda hit: hit.relevance, default=None)
        # A miss that the model caused, by its threshold, its filter or its choice of base, is no gap in the bases.
        # The same words at a lower threshold are the same question, still being looked for.
        is_retry = query == self._last_miss[0] and threshold < self._last_miss[1]
        self._last_miss = query, threshold
        if not (is_retry or filtered) and (best is None or best.relevance < self._policy.threshold.default):
            self._backend.record_unanswered(query, agent=self._grant.agent)
        opening = f"No passages found at threshold {threshold:g}."
        if best is None and filtered:
            return f"{opening} Leave out where, or rephrase the query."
        if best is None:
            return (
                f"{opening} A lower threshold or another base would not help: the lowest allowed is {floor:g}. "
                "Rephrase the query with other words, or say that the documents do not cover it."
            )
        lower = min(max(math.floor(best.relevance * 100) / 100, floor), threshold, self._policy.threshold.default)
        change = f"threshold={lower:g}" + (f' and bases=["{best.base}"]' if best.base in others else "")
        return (
            f'{opening} The closest is in the base "{best.base}". '
            f"Call knowledge_search again now with {change} to get it, or rephrase the query."
        )


def _chosen(names: list[str], allowed: list[str]) -> list[str]:
    wanted = list(dict.fromkeys(map(department_name, names)))
    if any(name not in allowed for name in wanted):
        raise NotFound(f"You can search only these bases: {', '.join(allowed)}. Leave out bases to search them all.")
    return wanted or allowed


def _source(hit: Hit) -> Source:
    return Source.model_validate({**dict(hit), "number": 1})


def _read_on(hit: Hit) -> str:
    if not hit.partial:
        return ""
    name = name_in("document", hit.ref)
    return f'\nPart of a longer document. To read on: read_document(document="{name}", offset={hit.start})'


def _base_list(bases: list[Base]) -> str:
    """What each holds gets an equal share of the room. With very many bases only the names fit."""
    spare = MAX_BASE_LIST_CHARS - sum(len(base.name) + len("- : \n") for base in bases)
    share = min(spare // len(bases), MAX_CHARS_TO_A_BASE)
    if share < 20:
        return shorten(", ".join(base.name for base in bases), MAX_BASE_LIST_CHARS)
    return "\n".join(f"- {base.name}: {shorten(one_line(_holds(base)), share)}" for base in bases)


def _holds(base: Base) -> str:
    titles = "; ".join(shorten(title, 90) for title in dict.fromkeys(base.titles))
    return base.description or (f"{base.documents} documents, such as {titles}" if titles else "empty for now")


class ReadArguments(Arguments):
    document: str
    keyword: str | None = None
    section: str | None = None
    rows: Conditions | None = None
    offset: int = 0


class ReadDocument:
    name = "read_document"
    read_only = True
    description = (
        "Read more of a document that knowledge_search found: "
        "all of it, one section, the text around a keyword, or a table's rows."
    )
    schema = schema(
        ["document"],
        document=field("string", "Its name, exactly as knowledge_search gave it."),
        keyword=field("string", "A word or short phrase."),
        section=field("string", 'A heading, or a provision such as "art. 9".'),
        rows=field("string", "Gets and counts all matching table rows: Client=Acme; Total>500"),
        offset=field("integer", "Where to go on from, as a reply gave it."),
    )

    def __init__(self, backend: Backend, grant: Grant, reach: Reach, ledger: Ledger, reply_chars: int) -> None:
        self._backend, self._grant, self._reach, self._ledger = backend, grant, reach, ledger
        self._reply_chars = reply_chars

    def __call__(self, given: dict[str, Any]) -> Reply:
        asked = ReadArguments.model_validate(given)
        reading = _within(self._read(asked), self._reply_chars * 3 // 4)
        blocks: list[str] = []
        found = (Source.model_validate({**dict(reading), **dict(each), "number": 1}) for each in reading.excerpts)
        # The rows of one source share a heading. Other excerpts have one each, which says where they are.
        for _, group in groupby(map(self._ledger.enter, found), lambda each: each.number if asked.rows else each.start):
            sources = list(group)
            text = "\n".join(source.text for source in sources)
            blocks.append(passage(sources[0], text, self._grant.settings, described=not blocks))
        name = name_in("document", reading.ref)
        part = asked.rows or asked.keyword or asked.section
        summary = f"Read {name}" + (f' at "{shorten(one_line(part), 100)}"' if part else "")
        return Reply(
            "\n\n".join([*blocks, *_guidance(reading, asked, self._reply_chars // 6)]),
            summary,
            found=len(reading.excerpts),
        )

    def _read(self, asked: ReadArguments) -> Reading:
        bases = self._reach.bases()

        def read(document: str) -> Reading:
            where = {"keyword": asked.keyword, "section": asked.section, "rows": asked.rows}
            return self._backend.read(document, base=bases, offset=max(asked.offset, 0), **where)

        try:
            return read(asked.document)
        except NotFound:
            # Models also name a document by its source's number, or copy the whole line that headed it.
            for source in self._ledger.sources:
                name = name_in("document", source.ref)
                if asked.document.strip("[] ") == str(source.number) or f"{name}, " in asked.document:
                    return read(source.ref)
            raise


def _within(reading: Reading, room: int) -> Reading:
    """The reading cut to `room` characters, with the offset from which to go on."""
    for index, excerpt in enumerate(reading.excerpts):
        if len(excerpt.text) > room:
            cut = 0 if index else excerpt.text.rfind(" ", room // 2, room) + 1 or room
            kept = reading.excerpts[:index] or [excerpt.model_copy(update={"text": excerpt.text[:cut]})]
            return reading.model_copy(update={"excerpts": kept, "next_offset": excerpt.start + cut})
        room -= len(excerpt.text)
    return reading


def _guidance(reading: Reading, asked: ReadArguments, outline_chars: int) -> list[str]:
    notes = []
    if reading.rows == 0:
        notes.append("There is no table there. Leave out rows, or give a keyword.")
    elif reading.rows:
        notes.append(f"Rows that match: {reading.matches} of {reading.rows}.")
        notes += [] if reading.matches else ['Try fewer conditions, or rows="*" to see how the values are written.']
    elif reading.matches == 0:
        notes.append("The keyword is not there. Try one shorter word, a section, or knowledge_search.")
    elif not reading.excerpts:
        notes.append("There is nothing more from that offset.")
    elif reading.matches:
        notes.append(f"Matches of the keyword: {reading.matches}.")
    if reading.next_offset is not None:
        notes.append(
            f"There is more. Call read_document again with the same arguments and offset={reading.next_offset}."
        )
    if len(reading.outline) > 1 and not asked.offset and (reading.next_offset or not reading.excerpts):
        outline = fenced(outline_text(reading.outline, outline_chars))
        notes.append(f"Outline. Give a heading as the section, or its offset:\n{outline}")
    return notes
