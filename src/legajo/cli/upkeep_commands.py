"""Commands that keep a workspace whole: backups, exports, imports, forgetting and the doctor."""

import sys
from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from legajo.cli.output import AsJson, Seen, show, workspace
from legajo.core.text import first_few, shorten
from legajo.errors import InvalidInput

if TYPE_CHECKING:
    from legajo.importing.folders import ImportReport
    from legajo.upkeep import Copy, Forgotten


commands = typer.Typer()

Replace = Annotated[bool, typer.Option("--replace", help="Replace what is there. It is kept in .replaced/.")]
_COUNTED = ("events", "notes", "playbooks", "lessons", "decisions", "tasks", "documents")

_WITH_THEM = "(learned from these, and goes with them) "

_MAX_SHOWN = 20

_MOST_PLACES, _MOST_REASONS = 5, 20


@commands.command()
def backup(
    ctx: typer.Context,
    path: Annotated[str, typer.Argument(help="A new file, or a folder/ to make a dated one in.")] = ".",
    as_json: AsJson = False,
) -> None:
    """Write everything to one file. Agents can go on working.

    legajo backup ~/backups/
    """
    done = workspace(ctx).backup(path)
    show(done, as_json, summary("Backed up to", done))


@commands.command()
def restore(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="What `legajo backup` wrote.")],
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Check a backup, and put it in place.

    legajo -C acme restore ~/backups/legajo-20260601-090000.zip
    """
    if ctx.obj.server:
        done = workspace(ctx).restore(file, replace=replace)
    else:  # without opening the workspace, which may be too damaged for that
        from legajo.config import load_settings
        from legajo.core.dates import system_clock
        from legajo.upkeep.restoring import restore_into

        root = ctx.obj.folder.resolve()
        done = restore_into(root, load_settings(root).database, file.expanduser(), system_clock(), replace=replace)
    show(done, as_json, summary("Restored into", done))


@commands.command()
def migrate(
    ctx: typer.Context,
    to: Annotated[str, typer.Option(metavar="URL|FOLDER", help="A PostgreSQL URL, or a folder.")],
    replace: Replace = False,
    as_json: AsJson = False,
) -> None:
    """Copy the workspace to PostgreSQL or to a folder, and check the copy. Stop the agents first.

    legajo migrate --to postgresql://legajo@localhost/acme
    """
    done = workspace(ctx).migrate(to, replace=replace)
    switch = (
        'put database = "URL" on the first line of legajo.toml, or set LEGAJO_DATABASE'
        if "://" in to
        else "name that folder with -C, with LEGAJO_DATABASE unset"
    )
    checked = f"Every row was read back and matches. The original is unchanged.\nTo use the copy, {switch}."
    show(done, as_json, f"{summary('Copied to', done)}\n{checked}")


def summary(verb: str, done: "Copy") -> str:
    counts = (f"{n:,} {name[:-1] if n == 1 else name}" for name in _COUNTED if (n := done.counts.get(name)))
    kept = f"\nWhat was there before is kept in {done.replaced}." if done.replaced else ""
    return f"{verb} {done.target}: {', '.join(counts) or 'no records'}.{kept}"


@commands.command()
def doctor(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check the settings, database, index and models, and say how to fix what is wrong. Exits with 1 on a fault."""
    from legajo.operations.services import is_workspace
    from legajo.operations.upkeep import examine

    folder = ctx.obj.folder.resolve()
    found = workspace(ctx).doctor() if ctx.obj.server or not is_workspace(folder) else examine(folder)
    show(found, as_json, "\n".join(f"{each.status:<8} {each.area:<9} {each.message}" for each in found))
    if any(each.status == "fault" for each in found):
        raise typer.Exit(1)


class Exported(StrEnum):
    records = "records"
    skills = "skills"


ExportAs = Annotated[Exported, typer.Option("--as", case_sensitive=False, help="skills: playbooks as SKILL.md.")]


@commands.command()
def export(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(help="A new folder, or a file that ends in .zip.")],
    kind: ExportAs = Exported.records,
    department: Seen = None,
    as_json: AsJson = False,
) -> None:
    """Write the records as JSON Lines and markdown, or the playbooks as skills.

    legajo export acme-export

    legajo export .claude/skills --as skills
    """
    if kind is Exported.skills:
        files = workspace(ctx).export_skills(path, department=department)
        show(files, as_json, f"Skills written to {path}: {len(files):,}.")
        return
    if not ctx.obj.server:
        done = workspace(ctx).export(path, department=department)
        show(done, as_json, summary("Exported to", done))
        return
    from legajo.core.files import replace_file
    from legajo.upkeep.place import refuse_to_overwrite, writing_to

    if path.suffix.lower() != ".zip":
        raise InvalidInput("An export from a server is one file. Give a name that ends in .zip.")
    refuse_to_overwrite(path)
    archive = workspace(ctx).export_archive(department=department)
    with writing_to(path):
        replace_file(path, archive)
    show({"target": str(path)}, as_json, f"Exported to {path}.")


@commands.command()
def forget(
    ctx: typer.Context,
    refs: Annotated[list[str] | None, typer.Argument(help="Such as event:12 or document:leyes/lsc.md.")] = None,
    mentioning: Annotated[str | None, typer.Option(help="List all that has this name. With --yes, forget it.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete memories, tasks or documents for good. There is no undo.

    legajo forget --mentioning "Ana García"
    """
    ws, refs = workspace(ctx), refs or []
    if mentioning is not None and not yes:
        found = ws.list_mentions(mentioning)
        lines = [
            *refs,
            *(f"{each.ref}  {_WITH_THEM if each.derived else ''}{each.excerpt}" for each in found),
        ]
        closing = f"{len(lines):,} in all. Nothing was deleted: add --yes to forget them, or name some by their refs."
        none = f'No record mentions "{mentioning}". Add --yes to clear it from old briefs and free space too.'
        show(found, as_json, "\n".join([*lines, closing]) if lines else none)
        return
    if not yes:
        if not refs:
            raise InvalidInput('Name what to forget, such as event:12, or list it with --mentioning "Ana García".')
        if not sys.stdin.isatty():
            raise InvalidInput("Forgetting cannot be undone, and nothing was deleted. Add --yes to go ahead.")
        typer.confirm(f"Forget {first_few(refs, _MAX_SHOWN)} for good?", abort=True, err=True)
    forgotten = ws.forget(*refs, mentioning=mentioning)
    show(forgotten, as_json, _account(forgotten))


def _account(forgotten: "Forgotten") -> str:
    parts = {
        f"Forgotten ({len(forgotten.refs):,})": forgotten.refs,
        "Copies and pointers were removed from": forgotten.changed,
        "These have some of the same text as their own, and were left alone": forgotten.remaining,
        "Your source files were not deleted, and will not be read again": forgotten.source_files,
    }
    lines = [f"{label}: {first_few(items, _MAX_SHOWN)}" for label, items in parts.items() if items]
    if not forgotten.refs:
        return "\n".join([*lines, "No record was deleted. The free space has been cleared."])
    return "\n".join([*lines, "Older backups and exports still hold it, and so may .replaced/ after a restore."])


class Imported(StrEnum):
    events = "events"
    tasks = "tasks"
    notes = "notes"
    skills = "skills"
    transcripts = "transcripts"


ImportAs = Annotated[
    Imported | None,
    typer.Option("--as", case_sensitive=False, help="What to make of it. A table gives events unless told."),
]
Into = Annotated[str | None, typer.Option("--department", "-d", help="Whose it is, whatever the file says.")]
Columns = Annotated[list[str] | None, typer.Option("--column", metavar="FIELD=HEADER", help="Where a field is.")]
Statuses = Annotated[
    list[str] | None, typer.Option("--status", metavar="WORD=OUTCOME", help="A status: succeeded, failed or open.")
]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/03/2026.")]
DecimalComma = Annotated[bool | None, typer.Option("--decimal-comma/--decimal-point", help="How to read 1,234.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report what would be done, and store nothing.")]


@commands.command("import")
def import_(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(exists=True, help="A table, a vault, skills, or what `legajo export` wrote.")],
    kind: ImportAs = None,
    department: Into = None,
    about: Annotated[str | None, typer.Option(help="The user of transcripts that name none.")] = None,
    column: Columns = None,
    status: Statuses = None,
    day_first: DayFirst = None,
    decimal_comma: DecimalComma = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring in tickets, notes, skills or transcripts, or an export into an empty workspace. Twice adds nothing.

    legajo import tickets.csv --as tasks -d support

    legajo -C acme import acme-export
    """
    from legajo.importing.folders import kind_of

    options = {
        "about": about,
        "columns": _pairs(column, "--column description=Asunto"),
        "statuses": _pairs(status, "--status Facturado=succeeded"),
        "day_first": day_first,
        "decimal_comma": decimal_comma,
    }
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if kind or not (path.suffix.lower() == ".zip" or (path / "records").is_dir() or (path / "manifest.json").exists()):
        if (chosen := kind.value if kind else kind_of(path)) is None:
            raise InvalidInput(
                f"{path} is not a Legajo export. Say what it holds: --as events, tasks, notes, skills or transcripts."
            )
        report = workspace(ctx, create=True).import_path(path, chosen, department=department, dry_run=dry_run, **given)
        show(report, as_json, _describe(report))
        return
    if given or dry_run or department is not None:
        raise InvalidInput("A Legajo export is read whole, as it is. Leave out the options, or give --as.")
    done = workspace(ctx, create=True).import_export(path)
    show(done, as_json, summary("Imported into", done))


def _pairs(given: list[str] | None, example: str) -> dict[str, str] | None:
    if bad := [pair for pair in given or [] if "=" not in pair]:
        raise InvalidInput(f'"{bad[0]}" has no "=". Write it as {example}.')
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in given or [])} or None


def _describe(report: "ImportReport") -> str:
    counts = f"{report.added:,} added, {report.updated:,} updated, {report.unchanged:,} already here"
    lines = [f"{report.kind.capitalize()}: {counts}, {len(report.skipped):,} skipped."]
    if report.columns:
        lines.append("Columns: " + ", ".join(f"{field}={header}" for field, header in report.columns.items()))
    if report.other_columns:
        lines.append(("Kept as data: " if report.kind == "events" else "Left out: ") + ", ".join(report.other_columns))
    if "department" in report.columns and report.departments:
        shares = (f"{name or 'everyone'} ({rows:,})" for name, rows in sorted(report.departments.items()))
        lines.append("Departments: " + shorten(", ".join(shares), 600))
    by_reason = defaultdict(list)
    for each in report.skipped:
        by_reason[each.reason].append(each.place)
    for reason, places in list(by_reason.items())[:_MOST_REASONS]:
        lines.append(f"Skipped {first_few(places, _MOST_PLACES)}: {reason}")
    if len(by_reason) > _MOST_REASONS:
        lines.append("--json lists the rest.")
    if report.dry_run:
        lines.append("This was a dry run: nothing was stored.")
    return "\n".join(lines)
