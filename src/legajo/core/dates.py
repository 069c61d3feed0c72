"""Dates as people type them, in Spanish or English."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

from legajo import lang
from legajo.core.text import fold
from legajo.errors import InvalidInput

Clock = Callable[[], datetime]
When = datetime | date | str

_CLOCK_TIME = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(?:([ap])\.?\s?m\b\.?)?\s*(?:z|utc|gmt)?$")


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_time(value: When, *, day_first: bool | None = None) -> datetime:
    """The moment in UTC, which is also what a time with no zone is taken to be.

    `01/03/2027` is refused as ambiguous unless `day_first` says how to read it.
    """
    try:
        moment = _parse_text(value.strip(), day_first) if isinstance(value, str) else value
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if not 1000 <= moment.year < 9999:
            raise ValueError("year out of range")
    except InvalidInput:
        raise
    except (ValueError, OverflowError) as error:
        raise InvalidInput(
            f'"{str(value)[:100]}" is not a date. Write it as 2027-03-01, or 2027-03-01 14:30.'
        ) from error
    return moment


def parse_end(value: When) -> datetime:
    """Like `parse_time`, but a day with no time of day lasts until its end."""
    whole_day = not re.search(r":|\dT\d", value) if isinstance(value, str) else not isinstance(value, datetime)
    return parse_time(value) + (timedelta(days=1, microseconds=-1) if whole_day else timedelta())


def parse_range(since: When | None, until: When | None) -> tuple[datetime | None, datetime | None]:
    start, end = parse_time(since) if since else None, parse_end(until) if until else None
    if start and end and start > end:
        raise InvalidInput(f"since ({start:%Y-%m-%d %H:%M}) is after until ({end:%Y-%m-%d %H:%M}). Swap them.")
    return start, end


@cache
def _months() -> dict[str, int]:
    """Return each month's number, by its names and their abbreviations."""
    names = lang.numbers("months")
    return {spelling: number for name, number in names.items() for spelling in (name, name[:3], name[:4])}


def _parse_text(text: str, day_first: bool | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    folded, time_of_day = fold(text[:100]), time()
    if clock := _CLOCK_TIME.search(folded):
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
        folded, time_of_day = folded[: clock.start()], time(hour, int(clock[2]), int(clock[3] or 0))
    numbers = re.findall(r"\d+", folded)
    # The last name wins: in "mar, 2 de junio" the first is a Tuesday.
    if months := [_months()[word] for word in re.findall("[a-z]+", folded) if word in _months()]:
        day, year = sorted(numbers, key=lambda number: len(number) == 4)
        return datetime.combine(date(_year(year), months[-1], int(day)), time_of_day)
    first, second, third = numbers
    if len(first) == 4:
        return datetime.combine(date(int(first), int(second), int(third)), time_of_day)
    return datetime.combine(_numeric_day(text, int(first), int(second), _year(third), day_first), time_of_day)


def is_ambiguous(first: int, second: int) -> bool:
    """Return whether a date's two first numbers give one day with the day first, and another with the month first."""
    return first != second and max(first, second) <= 12


def day_comes_first(first: int, second: int) -> bool | None:
    """Return what a date's two first numbers tell of their order, or None if they tell nothing."""
    return None if (first > 12) == (second > 12) else first > 12


def _numeric_day(text: str, first: int, second: int, year: int, day_first: bool | None) -> date:
    if day_first is None and is_ambiguous(first, second):
        raise InvalidInput(
            f'"{text}" is ambiguous: write {date(year, second, first)} if the day comes first, '
            f"or {date(year, first, second)} if the month does."
        )
    if day_first is None:
        day_first = second <= 12
    return date(year, second, first) if day_first else date(year, first, second)


def _year(digits: str) -> int:
    return int(digits) + (2000 if len(digits) == 2 else 0)
