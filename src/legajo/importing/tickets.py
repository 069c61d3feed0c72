"""Rows read as tickets. Every row is checked before any is stored."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from legajo.core.text import digest, fold, shorten, wording_key
from legajo.errors import InvalidInput, notify
from legajo.importing import sheets
from legajo.importing.folders import PRIORITIES, STATUSES, ImportReport, Kind, Skipped, Status
from legajo.importing.sheets import SheetTable, plain, read_sheets, tables_in
from legajo.memory.intake import admit, admit_data
from legajo.storage.tombstones import TICKET_PREFIX
from legajo.tasks.outcomes import MAX_ATTEMPTS

T = TypeVar("T")
MOST_PROBLEMS_SHOWN = 10
USUAL_SIGNIFICANCE = 5
USUAL_TYPE = "ticket"
_MAX_NAME_CHARS = 200
# An event has no place for these but its data.
_ALSO_IN_DATA = ("id", "status", "priority", "finished")
_TELL_THE_STATUS = ("status", "resolution", "finished")


@dataclass(frozen=True)
class Options:
    kind: Kind
    latest: datetime
    """No date may be after it."""
    writable: Callable[[str], str]
    department: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    statuses: Mapping[str, Status] = field(default_factory=dict)
    day_first: bool | None = None
    decimal_comma: bool | None = None


@dataclass(slots=True)
class Ticket:
    place: str
    number: str
    department: str
    description: str
    at: datetime | None
    finished: datetime | None
    status: Status | None
    resolution: str | None
    type: str
    significance: int
    data: dict[str, Any]
    agent: str | None
    output: str | None
    attempts: int
    cost: float | None
    names_its_department: bool
    """Its department is from its own row, and not from the option."""
    status_columns: tuple[str, ...]
    key: str = ""
    other_keys: tuple[str, ...] = ()
    """Those that it may be stored under: in format 1, or from a file that gave other departments."""


def read(filename: str, content: bytes, options: Options) -> tuple[list[Ticket], ImportReport]:
    """The tickets, oldest first, and a report with all but the counts."""
    chosen = dict(options.columns) | ({} if options.department is None else {"department": ""})
    tables, skipped = tables_in(read_sheets(filename, content), options.kind, chosen)
    tickets: list[Ticket] = []
    problems: list[str] = []
    for table in tables:
        tickets += _Reader(table, options).tickets()
        skipped += table.skipped
        problems += [f"{table.place(index)}: {problem}" for index, problem in sorted(table.problems.items())]
    if problems:
        more = len(problems) - MOST_PROBLEMS_SHOWN
        listed = problems[:MOST_PROBLEMS_SHOWN] + [f"and {more:,} more."] * (more > 0)
        raise InvalidInput("\n  ".join(["Nothing was imported, because some rows cannot be read:", *listed]))
    columns = tables[0].columns
    others = [name for name in dict.fromkeys(tables[0].header) if name not in columns.values()]
    tickets.sort(key=lambda each: (each.at or options.latest, each.number, each.description, not each.resolution))
    kept = _keyed(tickets, skipped)
    departments = Counter(ticket.department for ticket in kept)
    return kept, ImportReport(
        kind=options.kind, skipped=skipped, columns=columns, other_columns=others, departments=departments
    )


def _keyed(tickets: list[Ticket], skipped: list[Skipped]) -> list[Ticket]:
    """Give each a key that does not depend on its place in the file, or on how far it has got.

    The key of a numbered ticket starts with its number and day, so that it can be found when its words have changed.
    """
    seen: Counter[tuple[str, ...]] = Counter()
    kept = []
    for ticket in tickets:
        number, wording = re.sub(r"^#?0*|[.,]0+$", "", fold(ticket.number)), wording_key(ticket.description)
        minute = f"{ticket.at:%Y-%m-%d %H:%M}" if ticket.at else ""
        whole = (number, minute, wording)
        in_department = (ticket.department, *whole)
        seen.update([whole, in_department])
        if not number:
            ticket.key = _key(*whole, str(seen[in_department]))
            ticket.other_keys = _key(*whole, "1"), _key(*whole, str(seen[whole]))
        elif seen[in_department] == 1:
            ticket.key = f"{_key(number, minute[:10] or wording)}:{digest(minute + wording)[:16]}"
            ticket.other_keys = (_key(*whole, "1"),)
        else:
            skipped.append(Skipped(place=ticket.number, reason="It is in the file twice."))
            continue
        kept.append(ticket)
    return kept


def _key(*parts: str) -> str:
    return TICKET_PREFIX + digest("\n".join(parts))


class _Reader:
    def __init__(self, table: SheetTable, options: Options) -> None:
        self._table, self._options = table, options
        self._statuses = STATUSES | {plain(word): status for word, status in options.statuses.items()}
        self._plain, self._writable = cache(plain), cache(options.writable)
        self._decimal_comma = options.decimal_comma
        if options.decimal_comma is None:
            self._decimal_comma = sheets.comma_is_decimal(table.cells("cost"))
        self._day_first = dict.fromkeys(("date", "finished"), options.day_first)
        if options.day_first is None:
            first, last = (sheets.has_the_day_first(table.cells(name)) for name in self._day_first)
            self._day_first = {"date": last if first is None else first, "finished": first if last is None else last}
        self._taken = {name for own, name in table.columns.items() if own not in _ALSO_IN_DATA}
        self._status_columns = tuple(name for own, name in table.columns.items() if own in _TELL_THE_STATUS)
        self._unranked: set[str] = set()

    def tickets(self) -> list[Ticket]:
        table, found = self._table, []
        for index, row in table.rows.items():
            try:
                ticket = self._ticket(row, table.place(index))
            except InvalidInput as error:
                table.problems[index] = str(error)
                continue
            if self._options.kind == "tasks" and (reason := self._no_outcome(ticket, row)):
                table.skipped.append(Skipped(place=table.place(index), reason=reason))
            else:
                found.append(ticket)
        if undated := sum(ticket.at is None for ticket in found):
            notify(f"Rows with no date are dated today: {undated:,}. If a column has it, give --column date=HEADER.")
        if self._unranked:
            unknown = shorten(", ".join(sorted(self._unranked)), 200)
            notify(
                f"These priorities are not known, and count as normal: {unknown}. "
                "For a column that goes from 1 (least) to 10, give --column significance=HEADER."
            )
        return found

    def _ticket(self, row: dict[str, str], place: str) -> Ticket:
        title, body = self._cell(row, "title"), self._cell(row, "description")
        description = body if body.startswith(title) else f"{title}\n{body}".strip()
        at = self._parsed(row, "date", lambda cell: self._moment(cell, "date"))
        finished = self._parsed(row, "finished", lambda cell: self._moment(cell, "finished"))
        if at and finished and finished < at:
            if finished.date() < at.date():
                raise InvalidInput(f"It ends ({finished:%Y-%m-%d}) before it starts ({at:%Y-%m-%d}). Check the dates.")
            finished = at  # a day with no time of day
        resolution = self._cell(row, "resolution")
        # Jira's resolution is a second status, such as "Won't Do", and says nothing of how it was solved.
        verdict = self._statuses.get(self._plain(resolution)) if len(resolution) < 50 else None
        left_out = self._taken - {self._table.columns["resolution"]} if verdict else self._taken
        is_event = self._options.kind == "events"
        return Ticket(
            place=place,
            names_its_department=bool(self._cell(row, "department")),
            status_columns=self._status_columns,
            number=self._cell(row, "id"),
            department=self._writable(self._options.department or self._cell(row, "department").rstrip(".")),
            description=admit(description, "description"),
            at=at or finished,
            finished=finished,
            status=self._status(row, verdict, bool(finished or resolution)),
            resolution=None if verdict else _text(resolution, "resolution"),
            type=self._name(row, "type") or USUAL_TYPE,
            significance=self._significance(row),
            data=admit_data({name: cell for name, cell in row.items() if name not in left_out}) if is_event else {},
            agent=self._name(row, "agent"),
            output=_text(self._cell(row, "output"), "output"),
            attempts=self._parsed(row, "attempts", lambda cell: sheets.whole_number(cell, MAX_ATTEMPTS)) or 1,
            cost=self._parsed(row, "cost", lambda cell: sheets.amount(cell, self._decimal_comma)),
        )

    def _status(self, row: dict[str, str], verdict: Status | None, has_ended: bool) -> Status | None:
        stated = self._statuses.get(self._plain(re.sub(r"[.,]0$", "", self._cell(row, "status"))))
        if verdict and stated in (None, "succeeded"):
            return verdict
        if self._cell(row, "status"):
            return stated
        return "succeeded" if has_ended else None

    def _no_outcome(self, ticket: Ticket, row: dict[str, str]) -> str | None:
        word = shorten(self._cell(row, "status"), 50)
        if ticket.status is None and word:
            return f'The status "{word}" is not known. Give --status "{word}=succeeded", or =failed, or =open.'
        if ticket.status is None:
            return "It has no status, end date or resolution. If a column has it, give --column status=HEADER."
        return "It has no outcome: it is open, cancelled or a duplicate." if ticket.status == "open" else None

    def _significance(self, row: dict[str, str]) -> int:
        if stated := self._parsed(row, "significance", lambda cell: sheets.whole_number(cell, 10)):
            return stated
        priority = self._cell(row, "priority")
        words = self._plain(priority)
        known = next((PRIORITIES[each] for each in (words, *words.split()) if each in PRIORITIES), None)
        if priority and known is None:
            self._unranked.add(priority)
        return known or USUAL_SIGNIFICANCE

    def _moment(self, cell: str, name: str) -> datetime:
        moment = sheets.moment(cell, self._day_first[name])
        if moment > self._options.latest:
            raise InvalidInput(f'"{cell}" is {moment:%Y-%m-%d}, in the future. Check the date.')
        return moment

    def _parsed(self, row: dict[str, str], name: str, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(cell) if (cell := self._cell(row, name)) else None
        except InvalidInput as error:
            raise InvalidInput(f"{self._table.columns[name]}: {error}") from None

    def _name(self, row: dict[str, str], name: str) -> str | None:
        return _text(shorten(self._cell(row, name), _MAX_NAME_CHARS), name)

    def _cell(self, row: dict[str, str], name: str) -> str:
        return row.get(self._table.columns.get(name, ""), "")


def _text(cell: str, what: str) -> str | None:
    return admit(cell, what, required=False) if cell else None
