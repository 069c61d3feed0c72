"""Building the report, and writing it for a terminal or a spreadsheet."""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import islice
from math import hypot, sqrt
from statistics import NormalDist
from typing import Literal

from sqlalchemy import ColumnElement, Connection, func, literal, select

from legajo.config import TaskSettings
from legajo.core.access import Caller, Scope, department_name, lineage
from legajo.core.records import ids_of, kind_of, ref_of
from legajo.core.text import one_line, shorten
from legajo.memory.common import holds
from legajo.memory.lessons import ACTIVE_FROM
from legajo.storage.tables import instructions, lessons
from legajo.storage.transaction import within
from legajo.tasks.report import (
    Counts,
    Figures,
    Group,
    Growth,
    HelpfulLesson,
    Lift,
    Report,
    Stock,
    StoppedMistake,
    Sums,
    Tally,
    Uses,
)

# Stricter than the usual 95%, because a report is read again and again as the tasks come in.
CONFIDENCE = 0.99
MIN_TASKS_EACH = 10
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)

RULES_LISTED = 10
RULES_CONSIDERED = 50
STOPPED_FROM = 3
"""Tasks in a row that must go right before a mistake is said to have stopped."""

_RULE_CHARS = 70
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def measure_lift(successes: int, tasks: int, held_out_successes: int, held_out: int) -> Lift:
    """Compare first-try success with memory and without.

    The interval is Newcombe's (1998, method 10), which holds with few tasks and with rates near 0 or 1.
    """
    rate = successes / tasks if tasks else None
    rival = held_out_successes / held_out if held_out else None
    lift = low = high = None
    verdict: Literal["lift", "harm", "too early"] = "too early"
    summary = f"It is too early to tell: {tasks:,} tasks completed with memory and {held_out:,} without."
    if rate is not None and rival is not None and min(tasks, held_out) >= MIN_TASKS_EACH:
        (floor, ceiling), (rival_floor, rival_ceiling) = wilson(rate, tasks), wilson(rival, held_out)
        lift = rate - rival
        low, high = lift - hypot(rate - floor, rival_ceiling - rival), lift + hypot(ceiling - rate, rival - rival_floor)
        verdict = "lift" if low > 0 else "harm" if high < 0 else "too early"
        opening = {"lift": "Memory helps", "harm": "Memory does harm", "too early": "It is too early to tell"}[verdict]
        summary = (
            f"{opening}: first-try success is {rate:.0%} with memory ({tasks:,} tasks) and {rival:.0%} without "
            f"({held_out:,}), a difference of {100 * lift:+.1f} points "
            f"({CONFIDENCE:.0%} confidence interval {100 * low:+.1f} to {100 * high:+.1f})."
        )
    return Lift(
        verdict=verdict,
        summary=summary,
        with_memory=tasks,
        held_out=held_out,
        rate_with_memory=rate,
        rate_held_out=rival,
        lift=lift,
        low=low,
        high=high,
        confidence=CONFIDENCE,
    )


def wilson(rate: float, trials: int) -> tuple[float, float]:
    """Wilson's score interval for one rate."""
    spread = _Z**2 / trials
    margin = sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - margin) / (1 + spread), (rate + spread / 2 + margin) / (1 + spread)


@dataclass(frozen=True)
class Coverage:
    """Whose work a report is about: some departments and those under them, as far as the caller sees."""

    visible: Scope
    tops: frozenset[str] | None

    @classmethod
    def of(cls, caller: Caller, department: str | None) -> "Coverage":
        """Cover that department or, with None, the caller's own. Raises `Forbidden` if the caller may not read it."""
        if department is not None:
            caller.scope(department)
            return cls(caller.scope(), frozenset([department_name(department)]))
        return cls(caller.scope(), None if caller.departments is None else frozenset(caller.departments or [""]))

    def has(self, department: str) -> bool:
        above = lineage(department) - {""} or {""}  # Everyone's work is not the sum of all departments'.
        return self.visible.sees(department) and (self.tops is None or not self.tops.isdisjoint(above))


def build_report(
    connection: Connection,
    tally: Tally,
    covered: Coverage,
    department: str | None,
    settings: TaskSettings,
    now: datetime,
) -> Report:
    totals, is_covered = tally.read(connection), cache(covered.has)
    groups: dict[Group, list[Sums]] = defaultdict(list)
    for block in totals.sums:
        for group, sums in block.items():
            if is_covered(group.department):
                groups[group].append(sums)
    uses: dict[str, list[Uses]] = defaultdict(list)
    for (owner, ref), used in totals.uses.items():
        if is_covered(owner):
            uses[ref].append(used)
    stock = {sort: count for sort, count in totals.stock.items() if is_covered(sort.department)}
    rows = {group: _added(groups[group]) for group in sorted(groups)}
    by_month = defaultdict(list)
    for group, sums in rows.items():
        by_month[group.month].append(sums)
    total = _added(rows.values())
    arms = [int(total[name]) for name in ("with_memory_first_try", "with_memory", "held_out_first_try", "held_out")]
    helped = Counter({ref: sum(len(each.good) for each in own) for ref, own in uses.items()})
    best: dict[str, list[Uses]] = {}
    for kind in ("lesson", "instruction"):
        ranking = (ref for ref, count in helped.most_common() if count and kind_of(ref) == kind)
        best |= {ref: uses[ref] for ref in islice(ranking, RULES_CONSIDERED)}
    return Report(
        generated_at=now,
        department=department,
        currency=settings.currency,
        total=_figures(None, None, total),
        months=[_figures(month, None, _added(by_month[month])) for month in _unbroken(by_month)],
        rows=[_figures(*group, sums) for group, sums in rows.items()],
        growth=_growth(stock),
        counts=_counts(stock, now),
        holdout=measure_lift(*arms) if any(arms) or settings.holdout else None,
        lessons=_helpful_lessons(connection, covered.visible, best, now),
        stopped=_stopped_mistakes(connection, covered.visible, best, now),
    )


def _added(parts: Iterable[Sums]) -> Sums:
    total: Sums = defaultdict(float)
    for part in parts:
        for name, amount in part.items():
            total[name] += amount
    return total


def _unbroken(months: Collection[str]) -> list[str]:
    """Return every month from the first of these to the last."""
    numbers = [int(month[:4]) * 12 + int(month[5:]) - 1 for month in months]
    span = range(min(numbers), max(numbers) + 1) if numbers else ()
    return [f"{number // 12:04}-{number % 12 + 1:02}" for number in span]


def _figures(month: str | None, department: str | None, sums: Sums) -> Figures:
    def ratio(name: str, over: str) -> float | None:
        return sums[name] / sums[over] if sums[over] else None

    return Figures(
        month=month,
        department=department,
        tasks_started=int(sums["started"]),
        tasks_completed=int(sums["reviewed"] + sums["unreviewed"]),
        tasks_approved=int(sums["approved"]),
        tasks_unreviewed=int(sums["unreviewed"]),
        tasks_interrupted=int(sums["interrupted"]),
        attempts=int(sums["attempts"]),
        rejections=int(sums["rejections"]),
        rejection_rate=ratio("rejections", "attempts"),
        first_try_success=ratio("first_try", "reviewed"),
        attempts_per_approved=ratio("tries", "tries_approved"),
        seconds_per_approved=ratio("seconds", "seconds_approved"),
        tokens_per_approved=ratio("tokens", "tokens_approved"),
        cost_per_approved=ratio("cost", "cost_approved"),
    )


def _growth(stock: dict[Stock, int]) -> list[Growth]:
    added: dict[str, Counter[str]] = defaultdict(Counter)
    for sort, count in stock.items():
        added[sort.month][sort.table] += count
    tables = [name for name in Growth.model_fields if name != "month"]
    return [Growth(month=month, **{table: added[month][table] for table in tables}) for month in _unbroken(added)]


def _counts(stock: dict[Stock, int], now: datetime) -> Counts:
    stored, active, confident = Counter[str](), Counter[str](), 0
    for sort, count in stock.items():
        stored[sort.table] += count
        if sort.active and (sort.valid_until is None or sort.valid_until >= now):
            active[sort.table] += count
            confident += count if sort.confident else 0
    return Counts(
        events=stored["events"],
        notes=active["notes"],
        active_playbooks=active["playbooks"],
        active_lessons=active["lessons"],
        confident_lessons=confident,
        decisions=stored["decisions"],
    )


def _in_force(scope: Scope, ids: list[int], now: datetime) -> list[ColumnElement[bool]]:
    active = ~lessons.c.proposed, lessons.c.confidence >= ACTIVE_FROM
    return [lessons.c.id.in_(ids), within(scope, lessons.c.department), holds(lessons, now), *active]


def _helpful_lessons(
    connection: Connection, scope: Scope, uses: dict[str, list[Uses]], now: datetime
) -> list[HelpfulLesson]:
    query = select(lessons.c.id, lessons.c.department, lessons.c.lesson)
    found = []
    for row in connection.execute(query.where(*_in_force(scope, ids_of("lesson", uses), now)).order_by(lessons.c.id)):
        own = uses[ref := ref_of("lesson", row.id)]
        record = {"tasks": sum(each.tasks for each in own), "helped": sum(len(each.good) for each in own)}
        found.append(HelpfulLesson(ref=ref, department=row.department, lesson=row.lesson, **record))
    return sorted(found, key=lambda each: (-each.helped, each.tasks))[:RULES_LISTED]


def _stopped_mistakes(
    connection: Connection, scope: Scope, uses: dict[str, list[Uses]], now: datetime
) -> list[StoppedMistake]:
    """A task that a rule bore on and that went wrong ends its run, whatever the cause: it may be the same mistake."""
    said = instructions.c
    standing = within(scope, said.department), holds(instructions, now), said.reviewed
    as_lessons = (
        select(
            lessons.c.id, lessons.c.department, lessons.c.lesson, func.count(said.task_id.distinct()), func.max(said.at)
        )
        .join_from(lessons, instructions, said.lesson_id == lessons.c.id)
        .where(*_in_force(scope, ids_of("lesson", uses), now), *standing)
        .group_by(lessons.c.id)
    )
    said_once = select(said.id, said.department, func.coalesce(said.wording, said.text), literal(1), said.at).where(
        said.id.in_(ids_of("instruction", uses)), said.lesson_id.is_(None), *standing
    )
    found = []
    for kind, query in (("lesson", as_lessons), ("instruction", said_once)):
        for rule_id, department, text, corrections, last in connection.execute(query):
            own = uses[ref := ref_of(kind, rule_id)]
            since = max(last, *(each.last_bad for each in own))
            if (run := sum(each.good_after(since) for each in own)) >= STOPPED_FROM:
                record = {"corrections": corrections, "last_corrected": last, "tasks_since": run}
                found.append(StoppedMistake(ref=ref, department=department, rule=text, **record))
    return sorted(found, key=lambda each: (-each.tasks_since, -each.corrections, each.ref))[:RULES_LISTED]


def as_text(report: Report) -> str:
    counts = report.counts
    parts = [
        _tasks_table(report) if report.rows else "No tasks yet. Each one that is recorded will be counted here.",
        f"Events: {counts.events:,} · notes: {counts.notes:,} · active playbooks: {counts.active_playbooks:,} · "
        f"lessons over 0.7: {counts.confident_lessons:,} of {counts.active_lessons:,} active · "
        f"decisions: {counts.decisions:,}",
    ]
    if report.growth:
        lines = [[str(value) for _, value in month] for month in report.growth]
        parts.append("Added to memory\n" + _table([name.title() for name in Growth.model_fields], lines, labels=1))
    if report.lessons:
        lines = [[each.ref, _brief(each.lesson), f"{each.helped:,} of {each.tasks:,}"] for each in report.lessons]
        parts.append("Lessons that helped most\n" + _table(["Ref", "Lesson", "Right first time"], lines, labels=2))
    if report.stopped:
        lines = [
            [
                each.ref,
                _brief(each.rule),
                f"{each.corrections:,}",
                f"{each.last_corrected:%Y-%m-%d}",
                f"{each.tasks_since:,}",
            ]
            for each in report.stopped
        ]
        headings = ["Ref", "Rule", "Corrected", "Last", "Right since"]
        parts.append("Mistakes that stopped recurring\n" + _table(headings, lines, labels=2))
    if report.holdout:
        parts.append(f"Holdout. {report.holdout.summary}")
    return "\n\n".join(parts)


def as_csv(report: Report) -> str:
    """Return a line for each month and department, one for each month, and the total, which also has the holdout.

    The column `row` tells the three apart, so that a spreadsheet can sum one kind alone.
    """
    holdout = {f"holdout_{name}": value for name, value in report.holdout or () if name != "summary"}
    lines = [
        *({**dict(row), "row": "department"} for row in report.rows),
        *({**dict(month), "row": "month"} for month in report.months),
        {**dict(report.total), "row": "total", **holdout},
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, [*Figures.model_fields, "currency", "row", *holdout], lineterminator="\n")
    writer.writeheader()
    for line in lines:
        writer.writerow({name: _cell(value) for name, value in (line | {"currency": report.currency}).items()})
    return text.getvalue()


def _brief(text: str) -> str:
    return shorten(one_line(text), _RULE_CHARS)


def _cell(value: object) -> object:
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return "'" + value
    return round(value, 6) if isinstance(value, float) else value


def _tasks_table(report: Report) -> str:
    departments = Counter(row.month for row in report.rows)
    shared_months = [month for month in report.months if departments[month.month] != 1]
    rows = sorted([*report.rows, *shared_months], key=lambda row: row.month or "")
    headings = [
        "Month",
        "Department",
        "Completed",
        "Unreviewed",
        "Rejected",
        "First try",
        "Time*",
        "Tokens*",
        f"{report.currency}*",
    ]
    table = _table(headings, [_line(row) for row in [*rows, report.total]], labels=2)
    return table + "\n* For each approved task, over the tasks that say what they took."


def _line(row: Figures) -> list[str]:
    return [
        row.month or "Total",
        "(all)" if row.department is None else row.department or "(everyone)",
        f"{row.tasks_completed:,}",
        f"{row.tasks_unreviewed:,}",
        _number(row.rejection_rate, ".0%"),
        _number(row.first_try_success, ".0%"),
        _duration(row.seconds_per_approved),
        _number(row.tokens_per_approved, ",.0f"),
        _number(row.cost_per_approved, ",.4f"),
    ]


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    size, unit = (3600, "h") if seconds >= 3600 else (60, "min") if seconds >= 60 else (1, "s")
    return f"{seconds / size:,.1f} {unit}"


def _table(headings: Sequence[str], lines: Sequence[Sequence[str]], labels: int) -> str:
    """The first `labels` columns are set to the left, and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(headings, *lines, strict=True)]
    forms = [f"{'<' if column < labels else '>'}{width}" for column, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, line, forms)) for line in [headings, *lines])
