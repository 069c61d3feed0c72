"""The stretch of time that a query names: "la semana pasada", "in March", "on 8 May 2023"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from legajo.dates import MONTH_NAMES
from legajo.text import fold

Bounds = tuple[datetime, datetime]
Span = tuple[int, int]
_LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)
_MONTHS = {name: number for number, names in enumerate(MONTH_NAMES, 1) for name in names}
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_UNITS = {"dia": 1, "day": 1, "semana": 7, "week": 7, "mes": 30, "month": 30, "trimestre": 91, "quarter": 91}
_UNITS |= {"ano": 365, "year": 365}
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})(?:e?s)?"
_COUNTS = {"un": 1, "una": 1, "dos": 2, "tres": 3, "cuatro": 4, "cinco": 5, "seis": 6}
_COUNTS |= {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_COUNTS |= {"siete": 7, "ocho": 8, "nueve": 9, "diez": 10, "quince": 15, "seven": 7, "eight": 8, "nine": 9, "ten": 10}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_DAYS_BACK = {"hoy": 0, "today": 0, "ayer": 1, "yesterday": 1, "anteayer": 2, "antier": 2}
_DAYS_BACK |= {"antes de ayer": 2, "day before yesterday": 2, "esta manana": 0, "this morning": 0}
_WEEKDAYS = ("lunes", "martes", "miercoles", "jueves", "viernes", "sabado", "domingo")
_WEEKDAYS_IN_ENGLISH = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WEEKDAY_NUMBERS = {name: day for week in (_WEEKDAYS, _WEEKDAYS_IN_ENGLISH) for day, name in enumerate(week)}
_ARTICLE = re.compile("el |la |the ")
_OPENING = re.compile(
    r"\b(?:(?P<since>since|desde)|(?P<before>before|antes del?)|(?P<after>after|despues del?)|between|entre|from|del?) "
)
_JOINING = re.compile(" (?:and|y|to|until|hasta|al?) ")


@dataclass(frozen=True)
class Period:
    since: datetime
    until: datetime
    words: str
    """Those that name the time, folded."""
    rest: str
    """The query without the words that name the time, folded."""


def named_period(query: str, now: datetime) -> Period | None:
    """A month or a day with no year is the latest one that has begun."""
    text, today = fold(query), now.replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        found = _stretch(text, today) or _single(text, today)
    except ValueError:
        return None  # the 31st of February
    if found is None:
        return None
    (start, stop), (since, end) = found
    return Period(since, end - timedelta(microseconds=1), text[start:stop], text[:start] + text[stop:])


def _single(text: str, today: datetime) -> tuple[Span, Bounds] | None:
    for pattern, bounds in _FORMS:
        if match := pattern.search(text):
            return match.span(), bounds(match.groupdict(), today)
    return None


def _stretch(text: str, today: datetime) -> tuple[Span, Bounds] | None:
    """From one time to another, or with an open end: "between March and May", "desde mayo", "before 2024"."""
    for opening in _OPENING.finditer(text):
        if (first := _starting_at(text, opening.end(), today)) is None:
            continue
        stop, (since, end) = first
        joining = _JOINING.match(text, stop)
        if joining and (last := _starting_at(text, joining.end(), today)):
            stop, (_, end) = last
            # The first is the latest that had begun by the end of the second.
            again = _starting_at(text, opening.end(), end - timedelta(days=1)) if since >= end else None
            return (opening.start(), stop), (again[1][0] if again else since, end)
        tomorrow = today + timedelta(days=1)
        if opening["since"]:
            return (opening.start(), stop), (since, tomorrow)
        # "The week before 8 May" is told on 8 May, and "antes de ayer" is one day.
        if end - since > timedelta(days=1) and (opening["before"] or opening["after"]):
            return (opening.start(), stop), (_LONG_AGO, since) if opening["before"] else (end, tomorrow)
    return None


def _starting_at(text: str, position: int, today: datetime) -> tuple[int, Bounds] | None:
    past_article = article.end() if (article := _ARTICLE.match(text, position)) else position
    for pattern, bounds in (*_FORMS, *_BARE_FORMS):
        if match := pattern.match(text, position) or pattern.match(text, past_article):
            return match.end(), bounds(match.groupdict(), today)
    return None


def _month_start(moment: datetime, months_on: int = 0) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months_on, 12)
    return moment.replace(year=year, month=month + 1, day=1)


def _calendar(unit: str, today: datetime, back: int) -> Bounds:
    """The calendar day, week, month, quarter or year that is `back` before today's."""
    days = _UNITS[unit]
    if days <= 7:
        start = today - timedelta(days=back * days + (today.weekday() if days == 7 else 0))
        return start, start + timedelta(days=days)
    months = days // 30
    start = _month_start(today, -((today.month - 1) % months) - back * months)
    return start, _month_start(start, months)


def _dated(parts: dict[str, str], today: datetime) -> Bounds:
    month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS[parts["month"]]
    day = int(parts.get("day") or 1)
    year = int(parts.get("year") or today.year - ((month, day) > (today.month, today.day)))
    start = today.replace(year=year, month=month, day=day)
    return start, start + timedelta(days=1) if parts.get("day") else _month_start(start, 1)


def _year(parts: dict[str, str], today: datetime) -> Bounds:
    return _calendar("year", today, today.year - int(parts["year"]))


def _last_weekday(parts: dict[str, str], today: datetime) -> Bounds:
    return _calendar("day", today, (today.weekday() - _WEEKDAY_NUMBERS[parts["weekday"]]) % 7 or 7)


def _count(parts: dict[str, str]) -> int:
    return _COUNTS.get(parts["count"]) or int(parts["count"])


_READINGS: dict[str, Callable[[dict[str, str], datetime], Bounds]] = {
    rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)": _dated,
    rf"{_DAY} (?:de |of )?{_MONTH}(?:,? ?(?:del? )?{_YEAR})?": _dated,
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?": _dated,
    rf"{_MONTH},? (?:del? |of )?{_YEAR}": _dated,
    rf"(?:in|en|during|durante|last|of|de) {_MONTH}": _dated,
    rf"(?:ultim[oa]s|last|past) {_COUNT} {_UNIT}": lambda parts, today: (
        today - timedelta(days=_count(parts) * _UNITS[parts["unit"]]),
        today + timedelta(days=1),
    ),
    rf"(?:ultim[oa]|the last|the past) {_UNIT}(?! of| de)": lambda parts, today: (
        today - timedelta(days=_UNITS[parts["unit"]]),
        today + timedelta(days=1),
    ),
    rf"hace {_COUNT} {_UNIT}": lambda parts, today: _calendar(parts["unit"], today, _count(parts)),
    rf"{_COUNT} {_UNIT} ago": lambda parts, today: _calendar(parts["unit"], today, _count(parts)),
    rf"{_UNIT} pasad[oa]": lambda parts, today: _calendar(parts["unit"], today, 1),
    rf"(?:last|pasad[oa]) {_UNIT}(?! of)": lambda parts, today: _calendar(parts["unit"], today, 1),
    rf"(?:this|est[ae]) {_UNIT}": lambda parts, today: _calendar(parts["unit"], today, 0),
    rf"(?P<word>{'|'.join(_DAYS_BACK)})": lambda parts, today: _calendar("day", today, _DAYS_BACK[parts["word"]]),
    rf"(?:in|en|during|durante) {_YEAR}": _year,
    rf"(?:el|pasado|on|last) (?P<weekday>{'|'.join(_WEEKDAY_NUMBERS)})(?: pasado)?": _last_weekday,
}
_FORMS = [(re.compile(rf"\b{pattern}\b"), bounds) for pattern, bounds in _READINGS.items()]
_BARE_FORMS = [(re.compile(rf"{_MONTH}\b"), _dated), (re.compile(rf"{_YEAR}\b(?![/-])"), _year)]
