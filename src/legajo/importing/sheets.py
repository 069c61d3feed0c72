"""Reading rows and conversations from the files that other tools export: CSV, workbooks and JSON."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from legajo.config import describe_invalid
from legajo.core.dates import When, day_comes_first, is_ambiguous, parse_time
from legajo.core.text import decode, fold, shorten
from legajo.documents.convert.converted import MAX_CELLS, MAX_FILE_BYTES, check_limit, clean
from legajo.documents.convert.office_parts import COMPOUND_FILE
from legajo.documents.convert.spreadsheet import StoredSheet, stored_sheets
from legajo.documents.convert.tables import find_header, is_figure, read_rows
from legajo.errors import InvalidInput, LimitExceeded
from legajo.importing.folders import COLUMNS, FIELDS, Skipped
from legajo.learning.transcripts import MAX_MESSAGES, Message

_FILLERS = {"de", "del", "la", "el", "y", "a", "of", "the"}
_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")

MAX_ROWS = 200_000
_SPACE = re.compile(r"[\s,]*")

_TITLE_ROWS = 20
_UNIT_CHARS = 12
_TOTAL = re.compile(r"(?:sub|grand )?total(?:es|s)?(?: general)?(?: \d+)?|suma?|recuento|count|promedio|average")
_NO_VALUE = {"-", "--", "—", "–", "n/a", "n/d", "na", "#n/a", "#n/d", "null", "none", "nan", "nat", "(blank)"}
_RULE = re.compile(r"[-=_*:—–+| ]*")

_NUMERIC_DAY = re.compile(r"(?<![\d:])(\d{1,2})[-/. ](\d{1,2})[-/. ](?:\d{4}|\d\d)(?![\d:])")
_OFFSET = re.compile(r"(.*:\d\d(?:\.\d+)?(?: ?[ap]m)?) ?(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?", re.IGNORECASE)
_SERIAL = re.compile(r"[2-7]\d{4}(?:[.,]\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_AROUND_A_NUMBER = re.compile(r"[\s'’$€£]|eur(?:os?)?|usd|gbp", re.IGNORECASE)
_EXPONENT = re.compile(r"\d(?:[.,]\d+)?e(?:-\d{1,3}|\+?0?\d)", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    comma: re.compile(rf"(?:\d{{1,12}}|[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{1,3}})?(?:[{point}]\d+)?")
    for comma, (group, point) in {True: (".", ","), False: (",", ".")}.items()
}

_SHAPE = (
    'Write a list of {"role", "content"} messages, or conversations as {"about", "messages"}, in JSON or JSON Lines.'
)


def plain(text: str) -> str:
    """Its words, without case, accents or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", fold(text[:200])))


def _stem(name: str) -> str:
    """Equal for `Fecha de creación (UTC)` and `fechaCreacion`."""
    return "".join(word for word in plain(_UNIT.sub("", name[:200])).split() if word not in _FILLERS)


_STEMS = {field: [_stem(name) for name in names] for field, names in COLUMNS.items()}


def names_a_text(name: str) -> bool:
    return _stem(name) in _STEMS["title"] + _STEMS["description"]


def recognise(header: Sequence[str], kind: str, chosen: Mapping[str, str]) -> dict[str, str]:
    """Each field's column. A field in `chosen` has the column named there, or none if that is missing or empty."""
    spelled = {plain(name): name for name in reversed(header) if name} | {name: name for name in header if name}
    found = {field: spelled.get(name) or spelled.get(plain(name)) for field, name in chosen.items() if name}
    free = {_stem(name): name for name in reversed(header) if name and name not in found.values()}
    for field in FIELDS[kind]:
        if field not in chosen:
            found[field] = next((free.pop(stem) for stem in _STEMS[field] if stem in free), None)
    return {field: name for field in FIELDS[kind] if (name := found.get(field))}


def checked(chosen: Mapping[str, str], kind: str) -> dict[str, str]:
    fields = {plain(field): name.strip() for field, name in chosen.items()}
    if unknown := [field for field in fields if field not in FIELDS[kind]]:
        raise InvalidInput(f'{kind.capitalize()} have no field "{unknown[0]}". Fields: {", ".join(FIELDS[kind])}.')
    return fields


def lacking(header: Sequence[str], found: Mapping[str, str], chosen: Mapping[str, str]) -> str | None:
    """Why the table cannot be read with these columns, if it cannot."""
    listed = shorten(", ".join(filter(None, header)), 600)
    if missing := [name for field, name in chosen.items() if name and field not in found]:
        return f'There is no column "{missing[0]}". Columns: {listed}.'
    if not found.keys() & {"title", "description"}:
        return f"No column says what happened. Name one with --column description=HEADER. Columns: {listed}."
    return None


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]
    place: Callable[[int], str]
    """From a row's index to what an editor calls it, such as "line 7"."""
    name: str = ""


def read_sheets(filename: str, content: bytes) -> list[Sheet]:
    check_limit(len(content), MAX_FILE_BYTES, "bytes")
    suffix = PurePath(filename).suffix.lower()
    if content.startswith((b"PK\x03\x04", COMPOUND_FILE)):
        sheets = [_worksheet(stored) for stored in stored_sheets(content)]
    elif suffix in (".json", ".jsonl", ".ndjson"):
        try:
            sheets = [_json(decode(content))]
        except RecursionError as error:
            raise LimitExceeded("The JSON is nested too deeply. Give one flat object for each record.") from error
    else:
        sheets = [_delimited(content)]
    check_limit(sum(len(sheet.rows) - 1 for sheet in sheets), MAX_ROWS, "rows")
    return sheets


def _delimited(content: bytes) -> Sheet:
    rows = read_rows(content)
    lines = list(rows)
    return Sheet(list(rows.values()), lambda index: f"line {lines[index]}")


def _worksheet(stored: StoredSheet) -> Sheet:
    """With the values as stored, not as shown: a format may round them, and a filter hide rows."""
    name, first = stored.name, stored.top + 1
    rows = [[_cell(value) for value in row] for row in stored.values]
    return Sheet(rows, lambda index: f"{name}, row {first + index}", name)


def _json(text: str) -> Sheet:
    values = list(_values(text))
    places, records = [f"line {line}" for line, _ in values], [value for _, value in values]
    if all(_listed(value) is not None for value in records):
        records = [record for value in records for record in _listed(value) or []]
        places = [f"record {number}" for number in range(1, len(records) + 1)]
    check_limit(len(records), MAX_ROWS, "rows")
    names: dict[str, str] = {}
    spelled, flat = cache(plain), []
    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict):
            raise InvalidInput(f'{place} is not an object. Write each record as {{"description": "…"}}.')
        flat.append({names.setdefault(spelled(name) or name, name): cell for name, cell in _flat(record)})
    check_limit(len(flat) * len(names), MAX_CELLS, "cells")
    header = list(names.values())
    rows = [header, *([record.get(name, "") for name in header] for record in flat)]
    return Sheet(rows, lambda index: places[index - 1])


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """One value, or one after another as in JSON Lines, each with its line."""
    text, decoder = re.sub(r"(?m)^```\w*[ \t]*$", "", text), json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            raise InvalidInput(f"It is not valid JSON: {error}. Correct it there.") from error
        yield line, value


def _listed(value: Any) -> list[Any] | None:
    """The records of an array, or of an API's page such as `{"tickets": [...], "count": 2}`."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or any(names_a_text(name) for name in value):
        return None
    lists = [inner for inner in value.values() if isinstance(inner, list) and all(isinstance(x, dict) for x in inner)]
    return max(lists, key=len, default=None)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in record.items():
        if not isinstance(value, dict):
            yield clean(prefix + name).strip(), _cell(value)
        elif value.get("type") == "doc":  # Jira's rich text
            yield clean(prefix + name), _cell(_prose(value))
        elif name in ("fields", "data") and not prefix:
            yield from _flat(value)
        elif label := value.get("displayName") or value.get("name"):
            yield clean(prefix + name), _cell(label)
        else:
            yield from _flat(value, f"{prefix}{name}.")


def _prose(node: Any) -> str:
    if not isinstance(node, dict):
        return ""
    inner = node.get("content")
    text = "".join(map(_prose, inner)) if isinstance(inner, list) else str(node.get("text", ""))
    return text + "\n" * (node.get("type") in ("paragraph", "heading", "codeBlock", "hardBreak"))


def _cell(value: object) -> str:
    if value is None or value == []:
        return ""
    if isinstance(value, float):
        # A stored number has no thousands: a fourth decimal keeps 1.234 from being read as if it might.
        return f"{value:.0f}" if value.is_integer() else re.sub(r"^([1-9]\d{0,2}\.\d{3})$", r"\g<1>0", f"{value:.15g}")
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bool) else str(value)
    return clean(text).strip()


@dataclass(frozen=True)
class SheetTable:
    header: list[str]
    columns: dict[str, str]
    rows: dict[int, dict[str, str]]
    """By their index in the sheet, each with the cells that have a value."""
    place: Callable[[int], str]
    skipped: list[Skipped]
    problems: dict[int, str]

    def cells(self, field: str) -> list[str]:
        name = self.columns.get(field)
        return [row[name] for row in self.rows.values() if name in row] if name else []


def tables_in(sheets: list[Sheet], kind: str, chosen: Mapping[str, str]) -> tuple[list[SheetTable], list[Skipped]]:
    """The sheets that hold records, and those that do not, such as a cover or a summary."""
    chosen = checked(chosen, kind)
    headed = [(sheet, *_header(sheet, kind, chosen)) for sheet in sheets if any(map(any, sheet.rows))]
    if not headed:
        raise InvalidInput("The file is empty. Export it again.")
    most = max(len(found) for _, _, found in headed)
    tables, left = [], []
    for sheet, start, found in sorted(headed, key=lambda each: -len(each[2])):
        reason = lacking(sheet.rows[start], found, chosen)
        if reason is None and 2 * len(found) > most:
            tables.append(_table(sheet, start, found))
        else:
            left.append(Skipped(place=f"sheet {sheet.name}", reason=reason or "It has other columns than the records."))
    if not tables:
        raise InvalidInput(left[0].reason)
    return tables, left


def _header(sheet: Sheet, kind: str, chosen: Mapping[str, str]) -> tuple[int, dict[str, str]]:
    """The first row that names most fields. If none names two, the one that has the shape of a header."""
    found = [recognise(row, kind, chosen) for row in sheet.rows[:_TITLE_ROWS]]
    best = max(range(len(found)), key=lambda index: len(found[index]))
    if len(found[best]) < 2 and (shaped := find_header(sheet.rows)) is not None:
        best = shaped if found[shaped] or not found[best] else best
    return best, found[best]


def _table(sheet: Sheet, start: int, found: dict[str, str]) -> SheetTable:
    header = [name or f"column {number}" for number, name in enumerate(sheet.rows[start], 1)]
    table = SheetTable(header, found, {}, sheet.place, [], {})
    for index, cells in enumerate(sheet.rows[start + 1 :], start + 1):
        if all(map(_RULE.fullmatch, cells)) or cells == sheet.rows[start]:
            continue
        row: dict[str, str] = {}
        for name, cell in zip(header, cells, strict=False):
            if cell and cell.lower() not in _NO_VALUE:
                # Jira repeats a column for each label or comment.
                row[name] = (
                    f"{row[name]}\n{cell}" if name in row and name not in found.values() else row.get(name, cell)
                )
        if index == start + 1 and _gives_units(row, found):
            table.skipped.append(Skipped(place=sheet.place(index), reason="It gives the columns' units."))
        elif reason := _not_a_record(row, cells, found):
            table.skipped.append(Skipped(place=sheet.place(index), reason=reason))
        elif any(cells[len(header) :]):
            table.problems[index] = "It has more cells than the header. Put quotes around a text that has a separator."
        else:
            table.rows[index] = row
    return table


def _gives_units(row: dict[str, str], found: dict[str, str]) -> bool:
    """Such as "€" or "dd/mm/aaaa" under the header: a few short cells, with no figure and no text of a ticket."""
    has_text = any(found.get(field) in row for field in ("title", "description"))
    return not has_text and all(len(cell) <= _UNIT_CHARS and not any(map(str.isdigit, cell)) for cell in row.values())


def _not_a_record(row: dict[str, str], cells: list[str], found: dict[str, str]) -> str | None:
    words = {cell for cell in row.values() if not is_figure(cell) and not cell.isdigit()}
    is_dated = any(map(str.isdigit, row.get(found.get("date", ""), "")))
    if len(words) == 1 and not is_dated and _TOTAL.fullmatch(plain(next(iter(words)))):
        return "It is a total."
    if len(found) > 2 and cells[0] and len(set(cells) - {""}) == 1 and not is_dated:
        return "It is a caption or a remark."
    return None


def has_the_day_first(cells: Iterable[str]) -> bool | None:
    """What the dates that can be read only one way say. None if there are none."""
    seen: dict[bool, str] = {}
    for cell in cells:
        day = _NUMERIC_DAY.search(_narrow(cell))
        if day and (order := day_comes_first(int(day[1]), int(day[2]))) is not None:
            seen.setdefault(order, cell)
    if len(seen) > 1:
        raise InvalidInput(
            f'"{seen[True]}" has the day first and "{seen[False]}" the month, in one column. '
            "Write them alike, or give --day-first or --month-first to find the lines that differ."
        )
    return next(iter(seen), None)


def moment(cell: str, day_first: bool | None) -> datetime:
    text, offset = _narrow(cell), timedelta()
    if _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if epoch := re.fullmatch(r"(\d{10})(?:\d{3})?(?:[.,]\d+)?", text):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if zoned := _OFFSET.fullmatch(text):
        text, offset = zoned[1], int(zoned[2] + "1") * timedelta(hours=int(zoned[3]), minutes=int(zoned[4] or 0))
    day = _NUMERIC_DAY.search(text)
    if day and day_first is None and is_ambiguous(int(day[1]), int(day[2])):
        raise InvalidInput(f'"{cell}" can be read two ways. Give --day-first or --month-first.')
    return parse_time(text, day_first=day_first) - offset


def comma_is_decimal(cells: Iterable[str]) -> bool | None:
    """What the first number that can be read only one way says. None if there is none."""
    for cell in cells:
        readings = [comma for comma, shape in _NUMBER.items() if shape.fullmatch(_bare(cell))]
        if len(readings) == 1:
            return readings[0]
    return None


def amount(cell: str, decimal_comma: bool | None) -> float:
    text = _bare(cell)
    if _EXPONENT.fullmatch(text):
        return float(text.replace(",", "."))
    if _GROUPED.fullmatch(text) and decimal_comma is None:
        raise InvalidInput(f'"{cell}" can be read two ways. Give --decimal-comma or --decimal-point.')
    for comma in (bool(decimal_comma), not decimal_comma):
        if text and _NUMBER[comma].fullmatch(text):
            return float(text.replace("." if comma else ",", "").replace(",", "."))
    raise InvalidInput(f'"{cell[:100]}" is not an amount. Write it as 12.50 or 12,50, with no sign.')


def whole_number(cell: str, most: int) -> int:
    digits = re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", _bare(cell))
    if digits is None or not 1 <= int(digits[1]) <= most:
        raise InvalidInput(f'"{cell[:100]}" is not a whole number from 1 to {most:,}.')
    return int(digits[1])


def _narrow(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell[:100])


def _bare(cell: str) -> str:
    return _AROUND_A_NUMBER.sub("", _narrow(cell))


class Transcript(BaseModel):
    model_config = ConfigDict(extra="ignore", coerce_numbers_to_str=True)

    messages: Annotated[list[Message], Field(max_length=MAX_MESSAGES)]
    about: str | None = Field(None, max_length=200, validation_alias=AliasChoices("about", "user", "user_id"))
    department: str | None = None
    key: str | None = Field(None, max_length=200, validation_alias=AliasChoices("key", "id", "conversation_id"))
    at: When | None = None


def read_transcripts(filename: str, content: bytes) -> list[Transcript]:
    """Return the file's conversations. If one is bad, the error names it."""
    items = list(_items(filename, decode(content)))
    if items and all(isinstance(item, dict) and "role" in item for item in items):
        items = _grouped(items)
    found = []
    for number, item in enumerate(items, 1):
        try:
            found.append(Transcript.model_validate({"messages": item} if isinstance(item, list) else item))
        except ValidationError as error:
            raise InvalidInput(f"{filename}, conversation {number}: {describe_invalid(error)} {_SHAPE}") from None
    if not found:
        raise InvalidInput(f"{filename} has no messages. {_SHAPE}")
    return found


def _items(filename: str, text: str) -> Iterator[Any]:
    """Yield the values of a list, or those that follow one another."""
    decoder, values, position = json.JSONDecoder(), [], 0
    try:
        while (position := _next_value(text, position)) < len(text):
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{filename} is not JSON ({error}). {_SHAPE}") from None
    yield from values[0] if len(values) == 1 and isinstance(values[0], list) else values


def _next_value(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position


def _grouped(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A log has a message to a row, and each row says whose it is. One that does not goes with the row before."""
    conversations: dict[str, dict[str, Any]] = {}
    whose: dict[str, Any] = {}
    for message in messages:
        own = {name: message[name] for name in ("about", "user", "user_id") if message.get(name)}
        which = {name: message[name] for name in ("conversation_id", "department") if message.get(name)}
        if own or "conversation_id" in which:
            whose = own | which
        conversation = conversations.setdefault(str(whose.get("conversation_id") or whose), {"messages": []})
        conversation.update(whose)
        conversation["messages"].append(message)
    return list(conversations.values())
