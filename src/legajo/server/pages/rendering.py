"""The templates, with the charts and all else that they may call, and the report as one file.

It needs Jinja, and nothing of the web server.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.resources import files
from itertools import accumulate, pairwise
from math import ceil, floor, log10
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from legajo.core.text import shorten
from legajo.errors import InvalidInput
from legajo.server.pages import formatting
from legajo.server.pages.formatting import EVENT_TYPES, LANGUAGES, Language, money_decimals, time_unit
from legajo.tasks.report import Report

MONTHS_SHOWN = 24
MAX_AXIS_LABELS = 4
MAX_BAR_WIDTH = 9

_STYLES = ("base.css", "components.css", "charts.css")


@dataclass(frozen=True)
class Mark:
    """A point, or a bar that hangs from it."""

    x: float
    y: float
    height: float
    series: int
    caption: str


@dataclass(frozen=True)
class Chart:
    kind: Literal["line", "bars"]
    title: str
    labels: Sequence[str]
    series: dict[str, Sequence[float | None]]
    """Several are stacked."""
    write: Callable[[float | None], str]
    unit: float = 1
    """The axis is round in multiples of this, such as 60 for minutes."""
    least_step: float = 0
    least_top: float = 0

    @property
    def empty(self) -> bool:
        return all(value is None for values in self.series.values() for value in values)

    @property
    def bar_width(self) -> float:
        return round(min(62 / len(self.labels), MAX_BAR_WIDTH), 2)

    @cached_property
    def steps(self) -> list[float]:
        """Round values from zero to the first that covers the data."""
        columns = zip(*self.series.values(), strict=True)
        most = max(self.least_top, *(sum(value or 0 for value in column) for column in columns))
        rough = max(most / 4, self.least_step) / self.unit or 1
        power = 10.0 ** floor(log10(rough))
        step = self.unit * next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return [step * count for count in range(max(ceil(most / step - 1e-9), 1) + 1)]

    @property
    def gridlines(self) -> list[tuple[float, str]]:
        return [(self._y(value), self.write(value)) for value in self.steps]

    @property
    def axis(self) -> list[tuple[float, str]]:
        every = ceil(len(self.labels) / MAX_AXIS_LABELS)
        return [(self._x(index), self.labels[index]) for index in range(len(self.labels) - 1, -1, -every)]

    @cached_property
    def marks(self) -> list[Mark]:
        marks = []
        for index, label in enumerate(self.labels):
            stacked = 0.0
            for number, (name, values) in enumerate(self.series.items(), 1):
                if (value := values[index]) is not None:
                    stacked += value
                    height, caption = round(100 - self._y(value), 2), f"{label} · {name}: {self.write(value)}"
                    marks.append(Mark(self._x(index), self._y(stacked), height, number, caption))
        return marks

    @property
    def segments(self) -> list[tuple[Mark, Mark]]:
        """A line is not drawn across a month that has no figure."""
        step = 100 / len(self.labels)
        return [(a, b) for a, b in pairwise(self.marks) if b.x - a.x < 1.5 * step]

    def _x(self, index: int) -> float:
        return round(100 * (index + 0.5) / len(self.labels), 2)

    def _y(self, value: float) -> float:
        return round(100 - 100 * value / self.steps[-1], 2)


def of_report(speech: Language, report: Report) -> list[Chart]:
    _ = speech.text
    months = report.months[-MONTHS_SHOWN:]
    labels = [speech.month(figures.month or "") for figures in months]

    def monthly(title: str, field: str, write: Callable[[float | None], str], **axis: float) -> Chart:
        return Chart("line", title, labels, {title: [figures[field] for figures in months]}, write, **axis)

    longest = max((figures.seconds_per_approved or 0 for figures in months), default=0)
    dearest = max((figures.cost_per_approved or 0 for figures in months), default=0)
    decimals = money_decimals(dearest)
    cost = _("Cost per approved task ({currency})", currency=report.currency)
    return [
        monthly(_("Right first time"), "first_try_success", speech.percent, least_top=1),
        monthly(_("Rejection rate"), "rejection_rate", speech.percent, least_top=0.1),
        monthly(_("Time per approved task"), "seconds_per_approved", speech.duration, unit=time_unit(longest)[0]),
        monthly(cost, "cost_per_approved", partial(speech.number, decimals=decimals), least_step=10**-decimals),
        monthly(_("Tasks completed"), "tasks_completed", speech.number, least_step=1),
        _growth(speech, report),
    ]


def _growth(speech: Language, report: Report) -> Chart:
    _ = speech.text
    months = report.growth[-MONTHS_SHOWN:]
    names = {
        "events": _("Events"),
        "notes": _("Notes"),
        "playbooks": _("Playbooks"),
        "lessons": _("Lessons"),
        "decisions": _("Decisions"),
    }
    series: dict[str, Sequence[float | None]] = {
        name: list(accumulate(month[layer] for month in report.growth))[-MONTHS_SHOWN:] for layer, name in names.items()
    }
    labels = [speech.month(month.month) for month in months]
    return Chart("bars", _("Memory growth"), labels, series, speech.number, least_step=1)


def render(template: str, speech: Language, /, **values: object) -> str:
    return environment(speech.code).get_template(template).render(values)


@cache
def environment(code: str) -> Environment:
    speech = Language(code)
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {
        "_": speech.text,
        "_n": speech.counted,
        "language": code,
        "languages": LANGUAGES,
        "url": formatting.url,
        "pairs": lambda values: [(value, value) for value in values],
        "state_of": formatting.state_of,
        "style_of": formatting.Style,
        "report_charts": partial(of_report, speech),
    }
    formats = (speech.number, speech.percent, speech.money, speech.duration, speech.month, speech.day, speech.moment)
    templates.filters |= {function.__name__: function for function in formats}
    templates.filters |= {
        "link": formatting.to_ref,
        "passage_link": formatting.to_passage,
        "message": lambda text: formatting.message(speech.retold(text)),
        "event_type": lambda stored: speech.label(EVENT_TYPES[stored]) if stored in EVENT_TYPES else stored,
        "retold": speech.retold,
        "opening": formatting.opening,
        "answer": formatting.answer,
        "shorten": shorten,
        "json": partial(json.dumps, ensure_ascii=False, indent=2),
    }
    return templates


def report_html(report: Report, language: str = "en") -> str:
    if language not in formatting.LANGUAGES:
        raise InvalidInput(f'No language "{language}". Languages: {", ".join(formatting.LANGUAGES)}.')
    styles = "\n".join((files(__package__) / "static" / name).read_text(encoding="utf-8") for name in _STYLES)
    return render("export.html", formatting.Language(language), report=report, styles=Markup(styles))
