"""What `legajo import` and `legajo export` take and print for other tools' files."""

from collections import defaultdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.errors import InvalidInput

if TYPE_CHECKING:
    from legajo.importing.report import ImportReport

_MOST_PLACES, _MOST_REASONS = 5, 20


class Imported(StrEnum):
    events = "events"
    tasks = "tasks"
    notes = "notes"
    skills = "skills"


class Exported(StrEnum):
    records = "records"
    skills = "skills"


ImportAs = Annotated[Imported | None, typer.Option("--as", case_sensitive=False, help="What to make of it.")]
ExportAs = Annotated[Exported, typer.Option("--as", case_sensitive=False, help="skills: playbooks as SKILL.md.")]
Into = Annotated[str | None, typer.Option("--department", "-d", help="Whose it is, whatever the file says.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="FIELD=HEADER", help="Where a field is.")]
Statuses = Annotated[
    list[str] | None, typer.Option("--status", metavar="WORD=OUTCOME", help="A status: succeeded, failed or open.")
]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/03/2026.")]
DecimalComma = Annotated[bool | None, typer.Option("--decimal-comma/--decimal-point", help="How to read 1,234.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report what would be done, and store nothing.")]


def pairs(given: list[str] | None, example: str) -> dict[str, str] | None:
    if bad := [pair for pair in given or [] if "=" not in pair]:
        raise InvalidInput(f'"{bad[0]}" has no "=". Write it as {example}.')
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given or [])} or None


def describe(report: "ImportReport") -> str:
    counts = f"{report.added:,} added, {report.updated:,} updated, {report.unchanged:,} already here"
    lines = [f"{report.kind.capitalize()}: {counts}, {len(report.skipped):,} skipped."]
    if report.columns:
        lines.append("Columns: " + ", ".join(f"{field}={header}" for field, header in report.columns.items()))
    if report.other_columns:
        lines.append(("Kept as data: " if report.kind == "events" else "Left out: ") + ", ".join(report.other_columns))
    by_reason = defaultdict(list)
    for each in report.skipped:
        by_reason[each.reason].append(each.place)
    for reason, places in list(by_reason.items())[:_MOST_REASONS]:
        more = f" and {len(places) - _MOST_PLACES:,} more" if len(places) > _MOST_PLACES else ""
        lines.append(f"Skipped {', '.join(places[:_MOST_PLACES])}{more}: {reason}")
    if len(by_reason) > _MOST_REASONS:
        lines.append("--json lists the rest.")
    if report.dry_run:
        lines.append("This was a dry run: nothing was stored.")
    return "\n".join(lines)
