"""Reading inside a document: its outline, sections, pages, matches and the rows of its tables."""

import difflib
import operator
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import Any

from pydantic import computed_field
from sqlalchemy import Connection

from legajo import lang
from legajo.core.access import Scope
from legajo.core.dates import day_comes_first, parse_time
from legajo.core.records import Record, name_in, ref_of
from legajo.core.text import Folded, boundary, fold, normalise, one_line, shorten
from legajo.documents import catalogue
from legajo.documents.catalogue import Content, Document
from legajo.documents.library import Extension, InScope
from legajo.errors import InvalidInput, NotFound, UnreadableDocument
from legajo.search.markdown import Heading
from legajo.search.passages import HEADING_SEPARATOR, MAX_HEADING_CHARS, with_page_breaks
from legajo.storage.tables import documents as table

ALL_ROWS = "*"
_LINE = re.compile(r"^.*\|.*$", re.MULTILINE)
_RULE = re.compile(r"[\s|:]*-[\s|:-]*")
_CELL_BREAK = re.compile(r"(?<!\\)\|")
_WORD = re.compile(r"\w+(?:[-/.,]\d\w*)*")
_PART = re.compile(r"\w+")
_CONDITION_BREAK = re.compile(r";|\n| AND |, (?=[^,;<>=:]+[<>=:])")
_CONDITION = re.compile(r"([^<>=!]+?) ?(<=|>=|!=|==?|<|>|:(?!\d\d))(.*)")
_AMOUNT = re.compile(r"[^\d(−-]{0,4}?([(−-])?[^\d(−-]{0,4}(\d[\d.,'’ ]*)\D{0,12}")
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}")
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

PAGE_CHARS = 10_000
WINDOW_MARGIN_CHARS = 500
MAX_EXCERPTS = 10
MAX_ROWS = 200
MAX_OUTLINE_ENTRIES = 5000
_SPACE = re.compile(r"\s+")

NAMES_SUGGESTED = 5


class Excerpt(Record):
    """An unbroken piece of the document."""

    text: str
    start: int
    heading: str
    page: int | None = None
    line: int | None = None


class OutlineEntry(Record):
    level: int
    title: str
    offset: int


class Reading(Record):
    ref: str
    base: str
    document: str
    title: str
    metadata: dict[str, str]
    characters: int
    """In the whole document."""
    excerpts: list[Excerpt]
    outline: list[OutlineEntry] = []
    """The document's, or the section's. A very long one keeps its upper levels."""
    next_offset: int | None = None
    """Where to go on, with the same keyword, section or rows. None at the end."""
    matches: int | None = None
    """How often the keyword occurs, or how many rows match. It counts all pages."""
    rows: int | None = None
    """When rows were asked for, how many the tables have in all."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def text(self) -> str:
        return ("\n\n[…]\n\n" if self.rows is None else "\n").join(excerpt.text for excerpt in self.excerpts)

    def __str__(self) -> str:
        return self.text


def outline_text(outline: list[OutlineEntry], limit: int) -> str:
    """As many levels as fit in `limit` characters, each heading with its offset."""
    levels = sorted({entry.level for entry in outline})
    lines = [
        (entry.level, f"{'  ' * levels.index(entry.level)}{shorten(entry.title, 80)} (offset {entry.offset})")
        for entry in outline
    ]
    # A lone title at the top is no outline, so the level under it is kept even when it has to be cut.
    kept = levels[: 2 if sum(entry.level == levels[0] for entry in outline) == 1 else 1]
    for deepest in levels[len(kept) :]:
        if sum(len(line) + 1 for level, line in lines if level <= deepest) <= limit:
            kept.append(deepest)
    return shorten("\n".join(line for level, line in lines if level in kept), limit)


@dataclass(frozen=True, slots=True)
class TableRow:
    start: int
    end: int
    cells: list[tuple[str, str]]
    """Each value after its column's name, which is empty where the table has none."""
    header: tuple[int, int] | None = None
    """Where its table's line of names is, if the row does not carry them itself."""

    def words(self) -> set[str]:
        return _words_in(" ".join(value for _, value in self.cells))


def rows_in(text: str) -> Iterator[TableRow]:
    """Yield the rows of markdown tables, and those that the converters write as "Name: Ana | City: Vigo"."""
    lines = list(_LINE.finditer(text))
    names: list[str] = []
    header, previous_end = None, -1
    for line, following in zip_longest(lines, lines[1:]):
        if line.start() != previous_end + 1:
            names, header = [], None
        previous_end = line.end()
        if _RULE.fullmatch(line[0]):
            continue
        cells = [cell.strip() for cell in _CELL_BREAK.split(line[0].strip().strip("|"))]
        if following and following.start() == line.end() + 1 and _RULE.fullmatch(following[0]):
            names, header = [name.strip("*_ ") for name in cells], line.span()
        elif header:
            yield TableRow(line.start(), line.end(), list(zip_longest(names, cells, fillvalue="")), header)
        elif " | " in line[0]:
            labelled = (cell.partition(": ") for cell in cells)
            yield TableRow(
                line.start(), line.end(), [(name, value) if colon else ("", name) for name, colon, value in labelled]
            )


def matching_rows(rows: list[TableRow], conditions: str) -> list[TableRow]:
    """Return the rows that meet every condition: words that are in any cell, or a column compared with a value."""
    found = rows
    for condition in filter(None, map(one_line, _CONDITION_BREAK.split(conditions))):
        if condition != ALL_ROWS:
            found = list(filter(_test(condition, rows), found))
    return found


def words_that_select(query: str, rows: Sequence[TableRow]) -> str:
    """Return those of the query's words that are values in the row that has most of them."""
    asked = {_singular(fold(word)): word for word in _WORD.findall(query) if fold(word) not in lang.words("stop")}
    shared = max((asked.keys() & row.words() for row in rows), key=len, default=set())
    return " ".join(word for key, word in asked.items() if key in shared)


def _test(condition: str, rows: list[TableRow]) -> Callable[[TableRow], bool]:
    if not (compared := _CONDITION.fullmatch(condition)):
        wanted = _words(condition)
        return lambda row: wanted <= row.words()
    names, sign, value = _columns_called(compared[1], rows), compared[2], compared[3].strip("\"' ")

    def cell(row: TableRow) -> str:
        return next((text for name, text in row.cells if name in names), "")

    column = set(map(cell, rows))
    fitting = _in_order(column, sign, value) if sign in _ORDER else _equal(column, value)
    return lambda row: (cell(row) in fitting) != (sign == "!=")


def _columns_called(name: str, rows: list[TableRow]) -> set[str]:
    """Return the spellings of the column with this name or, failing that, of the only one that has its words."""
    known = {each: _words(each) for each in dict.fromkeys(each for row in rows for each, _ in row.cells) if each}
    wanted = _words(name)
    if same := {each for each, words in known.items() if words == wanted}:
        return same
    if len(wider := {each for each, words in known.items() if wanted <= words}) == 1:
        return wider
    listed = f"Columns: {shorten(', '.join(known), 400)}." if known else "The rows have no names: give only words."
    raise InvalidInput(f'No column "{shorten(name, 100)}". {listed}')


def _equal(column: set[str], value: str) -> set[str]:
    """A whole cell wins over a part of one, so that "paid" does not bring "partly paid" with it."""
    wanted = _words(value)
    if (amount := _amount(value)) is not None and not any(map(str.isalpha, value)):
        return {cell for cell in column if _amount(cell) == amount}
    if (same := {cell for cell in column if _words(cell) == wanted}) or not wanted:
        return same
    return {cell for cell in column if wanted <= _words_in(cell)}


def _in_order(column: set[str], sign: str, value: str) -> set[str]:
    read: Callable[[str], Decimal | date | None] = _amount
    if _NUMERIC_DATE.fullmatch(value) or _amount(value) is None:
        day_first = _has_the_day_first(column)

        def read(text: str) -> date | None:
            if _NUMERIC_DATE.fullmatch(text) and day_first is None:
                return parse_time(text).date()  # an ambiguous one is refused
            with suppress(InvalidInput):
                return parse_time(text, day_first=day_first).date()
            return None

    if (bound := read(value)) is None:
        raise InvalidInput(f'"{shorten(value, 100)}" is no number or date. Write it as 1500.50 or 2027-03-01.')
    values = {cell: own for cell in column if (own := read(cell)) is not None}
    if not values:
        raise InvalidInput(f'That column has nothing to compare with "{value}". Give a whole date, or use =.')
    return {cell for cell, own in values.items() if _ORDER[sign](own, bound)}


def _has_the_day_first(column: set[str]) -> bool | None:
    dates = filter(None, map(_NUMERIC_DATE.fullmatch, sorted(column)))
    orders = (day_comes_first(int(written[1]), int(written[2])) for written in dates)
    return next((order for order in orders if order is not None), None)


def _amount(text: str) -> Decimal | None:
    """Read "1.250,50 €" or "$1,250.50". A lone mark before three digits separates thousands."""
    if not (match := _AMOUNT.fullmatch(text)):
        return None
    digits = re.sub("['’ ]", "", match[2]).rstrip(".,")
    *groups, last = re.split("[.,]", digits)
    mixed = "." in digits and "," in digits
    if groups and (mixed or len(last) != 3 or groups == ["0"] or len(groups[0]) > 3):
        last = f".{last}"
    return Decimal(("-" if match[1] else "") + "".join(groups) + last)


def _words(text: str) -> set[str]:
    return set(map(_singular, _WORD.findall(fold(text))))


def _words_in(text: str) -> set[str]:
    """Return the words of a text and their parts, so that 2026 is in 2026-03-01."""
    return _words(text) | set(map(_singular, _PART.findall(fold(text))))


def _singular(word: str) -> str:
    """Return what a word and its plural share: "vencidas" asks for the rows that say "vencida"."""
    return word.removesuffix("s").removesuffix("e") if len(word) > 3 else word


Range = tuple[int, int]


class Sections:
    def __init__(self, content: Content, extension: Extension) -> None:
        self._content, self._extension = content, extension
        self._starts = [heading.start for heading in content.headings]

    def named(self, name: str) -> list[Range]:
        """By a heading's title, its path as hits give it, a provision ("art. 9"), or some of a title's words."""
        *outer, last = (_plain(part) for part in name.split(HEADING_SEPARATOR))
        titles = [(_plain(shorten(h.title, MAX_HEADING_CHARS)), h) for h in self._content.headings]
        words = re.compile(rf"(?<!\w){re.escape(last)}(?!\w)")
        found = (
            [heading for title, heading in titles if title == last]
            or self.provisions(last)
            or (self.provisions(f"art. {last}") if last.isdigit() else [])
            or [heading for title, heading in titles if words.match(title)]
            or [heading for title, heading in titles if words.search(title)]
            or [heading for title, heading in titles if last in title and not last.isascii()]
        )
        if not found or not last:
            spelled = {title: heading.title for title, heading in titles}
            nearest = "; ".join(shorten(spelled[title], 100) for title in difflib.get_close_matches(last, spelled))
            fix = f"Nearest: {nearest}" if nearest else "Look for a keyword, or read from the start to see the outline."
            raise NotFound(f'No section "{shorten(name, 200)}" in this document. {fix}')
        within = [h for h in found if all(part in _plain(self.path(*self.range(h))) for part in outer)]
        return merged([self.range(heading) for heading in within or found])

    def provisions(self, name: str) -> list[Heading]:
        """Return the headings of the provisions that a name such as "art. 9" means."""
        defined = self._content.provisions
        return [heading for key in self._extension.provisions_named(name, defined) for heading in defined[key]]

    def names_a_document(self, keyword: str) -> bool:
        """Return whether a keyword says which document its provision is in, which may be another."""
        return self._extension.names_a_document(keyword)

    def occurrences(self, keyword: str) -> list[Range]:
        """Of the phrase, whatever its case, accents and line breaks."""
        return self._folded.find(keyword)

    def range(self, heading: Heading) -> Range:
        return heading.start, self._tree[0][bisect_right(self._starts, heading.start) - 1]

    def around(self, offset: int) -> Range:
        """From the heading or page break before a place to the next."""
        following = bisect_right(self._breaks, offset)
        start = self._breaks[following - 1] if following else 0
        return start, self._breaks[following] if following < len(self._breaks) else len(self._content.text)

    def path(self, start: int, end: int) -> str:
        """The headings whose sections hold the whole range, as a hit gives them."""
        ends, parents = self._tree
        titles, index = [], bisect_right(self._starts, start) - 1
        while index >= 0:
            if ends[index] >= end:
                titles.append(shorten(self._content.headings[index].title, MAX_HEADING_CHARS))
            index = parents[index]
        return HEADING_SEPARATOR.join(reversed(titles))

    @cached_property
    def _breaks(self) -> list[int]:
        content = self._content
        return sorted(mark.start for mark in with_page_breaks(content.text, content.headings, content.pages))

    @cached_property
    def _folded(self) -> Folded:
        return Folded(self._content.text)

    @cached_property
    def _tree(self) -> tuple[list[int], list[int]]:
        return self._content.section_tree()


def merged(ranges: list[Range]) -> list[Range]:
    """Return the ranges in order, with those that overlap joined."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _plain(title: str) -> str:
    return one_line(fold(title)).strip("#*. ")


def read(
    extension: Extension, document: Document, content: Content, keyword: str, section: str, offset: int, rows: str = ""
) -> Reading:
    """Return one page of a document, a section, a keyword's windows or a table's rows.

    Every offset counts characters from the start of the document.
    """
    if document.error:
        raise UnreadableDocument(f"{document.ref} could not be read. {document.error}")
    if offset > len(content.text):
        raise InvalidInput(f"The offset is past the end of {document.ref}, which has {len(content.text)} characters.")
    sections = Sections(content, extension)
    asked = sections.named(section) if section else [(0, len(content.text))]
    wanted, matches, all_rows = asked, None, None
    if rows:
        wanted, matches, all_rows = _rows(content.text, f"{rows};{keyword}", asked)
    elif keyword:
        wanted, matches = _around_keyword(content.text, sections, keyword, asked)
    if wanted and 0 < offset < wanted[0][0] and section:
        # Before the section it can only have been counted from the section's own start.
        offset += asked[0][0]
    page, next_offset = _page(content.text, wanted, offset, MAX_ROWS if rows else MAX_EXCERPTS)
    return Reading(
        ref=document.ref,
        base=document.base,
        document=document.path,
        title=document.title,
        metadata=document.metadata,
        characters=len(content.text),
        excerpts=[_excerpt(content, sections, *piece) for piece in page],
        outline=[] if rows or (keyword and wanted) else _outline(content, asked),
        next_offset=next_offset,
        matches=matches,
        rows=all_rows,
    )


def _rows(text: str, conditions: str, within: list[Range]) -> tuple[list[Range], int, int]:
    """Return the matching rows with their tables' headers, how many match, and how many rows there are."""
    rows = [row for row in rows_in(text) if _holds(within, row.start)]
    found = matching_rows(rows, conditions) if rows else []
    ranges = {(row.start, row.end) for row in found} | {row.header for row in found if row.header}
    return sorted(ranges), len(found), len(rows)


def _around_keyword(text: str, sections: Sections, keyword: str, within: list[Range]) -> tuple[list[Range], int]:
    """A keyword that names a provision gives the provision itself, not the places that mention it."""
    found = [(start, end) for start, end in sections.occurrences(keyword) if _holds(within, start)]
    provisions = [own for own in map(sections.range, sections.provisions(keyword)) if _holds(within, own[0])]
    cites_another_law = found and sections.names_a_document(keyword)
    if provisions and not cites_another_law:
        return merged(provisions), len(provisions)
    windows: list[Range] = []
    for start, end in found:
        if not windows or end > windows[-1][1]:
            windows.append(_window(text, sections.around(start), start, end))
    return merged(windows), len(found)


def _window(text: str, section: Range, start: int, end: int) -> Range:
    left, right = max(section[0], start - WINDOW_MARGIN_CHARS), max(section[1], end)
    if left > section[0] and (space := _SPACE.search(text, left, start)):
        left = space.end()
    if right > end + 2 * WINDOW_MARGIN_CHARS:
        right = boundary(text, end, end + 2 * WINDOW_MARGIN_CHARS)
    return left, right


def _holds(ranges: list[Range], offset: int) -> bool:
    index = bisect_right(ranges, offset, key=lambda found: found[0]) - 1
    return index >= 0 and offset < ranges[index][1]


def _page(text: str, wanted: list[Range], offset: int, most: int) -> tuple[list[Range], int | None]:
    page: list[Range] = []
    room = PAGE_CHARS
    for start, end in ((max(start, offset), end) for start, end in wanted if end > offset):
        if page and (end - start > room or len(page) == most):
            return page, start
        if end - start > room:
            cut = boundary(text, start, start + room)
            return [(start, cut)], cut
        page.append((start, end))
        room -= end - start
    return page, None


def _excerpt(content: Content, sections: Sections, start: int, end: int) -> Excerpt:
    return Excerpt(
        text=content.text[start:end],
        start=start,
        heading=sections.path(start, end),
        page=bisect_right(content.pages, start) or None,
        line=content.first_line and content.first_line + content.text.count("\n", 0, start),
    )


def _outline(content: Content, within: list[Range]) -> list[OutlineEntry]:
    headings = [heading for heading in content.headings if _holds(within, heading.start)]
    while len(headings) > MAX_OUTLINE_ENTRIES and len(levels := {heading.level for heading in headings}) > 2:
        deepest = max(levels)
        headings = [heading for heading in headings if heading.level < deepest]
    return [OutlineEntry(level=h.level, title=h.title, offset=h.start) for h in headings[:MAX_OUTLINE_ENTRIES]]


def document_named(connection: Connection, scope: Scope, known: InScope, name: str) -> Document:
    """Find a document by its ref, path, file name, title or a law's usual name. One out of scope is not found."""
    name = normalise(name).strip()
    found = catalogue.listed(connection, scope, table.c.path == name) or list(
        catalogue.by_refs(connection, scope, [ref_of("document", name_in("document", name))]).values()
    )
    if not found:
        held = catalogue.listed(connection, scope)
        found = next((matches for matches in _loose_matches(held, known, name) if matches), [])
        if not found:
            raise NotFound(f'No document "{shorten(name, 200)}". {_suggestion(held, name)}')
    if len(found) > 1:
        refs = ", ".join(document.ref for document in found[:NAMES_SUGGESTED])
        raise InvalidInput(f'{len(found)} documents go by "{shorten(name, 200)}". Name one by its ref: {refs}')
    return found[0]


def _loose_matches(held: list[Document], known: InScope, name: str) -> Iterator[list[Document]]:
    wanted = _plain_name(name_in("document", name)).removeprefix("./")
    yield [each for each in held if f"/{_plain_name(each.base)}/{_plain_name(each.path)}".endswith(f"/{wanted}")]
    yield [each for each in held if wanted in (_plain_name(each.title), PurePosixPath(_plain_name(each.path)).stem)]
    # A path that matched nothing is no law's name, however alike their words are.
    if not name.startswith("document:"):
        ids = known.resolve(name)
        yield [each for each in held if each.id in ids]


def _suggestion(held: list[Document], name: str) -> str:
    by_name = {_plain_name(known)[:200]: each.ref for each in held for known in (each.title, each.path)}
    nearest = difflib.get_close_matches(_plain_name(name)[:200].rpartition("/")[2], by_name, NAMES_SUGGESTED)
    refs = dict.fromkeys(by_name[known] for known in nearest)
    return f"Nearest: {', '.join(refs)}" if refs else "Search first, and use the name that a hit gives."


def _plain_name(name: str) -> str:
    return one_line(fold(name)).replace("\\", "/")
