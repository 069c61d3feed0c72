"""The pages' languages: their words, numbers and dates. The English text is the key of each translation."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from importlib.resources import files

LANGUAGES = {"en": "English", "es": "Español"}
NO_VALUE = "–"
_MONTHS = {
    "en": "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    "es": "ene feb mar abr may jun jul ago sep oct nov dic",
}
_DECIMAL_COMMA = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Language:
    code: str
    translations: Mapping[str, str]

    def text(self, english: str, /, **values: object) -> str:
        return self.translations.get(english, english).format(**values)

    def counted(self, one: str, many: str, count: int) -> str:
        return self.text(one if count == 1 else many, n=self.number(count))

    def number(self, value: float | None, decimals: int = 0, sign: str = "-") -> str:
        if value is None:
            return NO_VALUE
        written = f"{value:{sign},.{decimals}f}"
        return written.translate(_DECIMAL_COMMA) if self.code == "es" else written

    def percent(self, share: float | None) -> str:
        return NO_VALUE if share is None else self.number(100 * share) + ("\N{NBSP}%" if self.code == "es" else "%")

    def money(self, amount: float | None) -> str:
        return self.number(amount, money_decimals(amount or 0))

    def duration(self, seconds: float | None) -> str:
        if seconds is None:
            return NO_VALUE
        size, unit = time_unit(seconds)
        amount = round(seconds / size, 1)
        return f"{self.number(amount, 0 if amount >= 100 or amount % 1 == 0 else 1)}\N{NBSP}{unit}"

    def month(self, month: str) -> str:
        """From `2026-06`."""
        year, number = month.split("-")
        return f"{_MONTHS[self.code].split()[int(number) - 1]} {year}"

    def day(self, day: date | None) -> str:
        return NO_VALUE if day is None else f"{day.day} {self.month(f'{day.year}-{day.month}')}"

    def moment(self, moment: datetime | None) -> str:
        return NO_VALUE if moment is None else f"{self.day(moment)}, {moment:%H:%M} UTC"


def money_decimals(amount: float) -> int:
    """A task often costs less than a cent."""
    return 2 if not amount or amount >= 1 else 3 if amount >= 0.01 else 4


def time_unit(seconds: float) -> tuple[int, str]:
    return next((unit for unit in ((86_400, "d"), (3600, "h"), (60, "min")) if seconds >= 2 * unit[0]), (1, "s"))


@cache
def language(code: str) -> Language:
    if code == "en":
        return Language(code, {})
    return Language(code, tomllib.loads((files(__package__) / f"{code}.toml").read_text(encoding="utf-8")))


def preferred(chosen: str | None, accept_language: str) -> Language:
    """The visitor's choice, or else the first that their browser lists, which it does by preference."""
    listed = (item.partition(";")[0].partition("-")[0].strip().lower() for item in accept_language.split(","))
    return language(next((code for code in (chosen, *listed) if code and code in LANGUAGES), "en"))
