"""`legajo export` and `legajo import`."""

from pathlib import Path
from typing import Annotated

import typer

from legajo.cli import imports
from legajo.cli.backups import summary
from legajo.cli.common import AsJson, Seen, show, workspace
from legajo.errors import InvalidInput

commands = typer.Typer()


@commands.command()
def export(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(help="A new folder, or a file that ends in .zip.")],
    kind: imports.ExportAs = imports.Exported.records,
    department: Seen = None,
    as_json: AsJson = False,
) -> None:
    """Write the records as JSON Lines and markdown, or the playbooks as skills.

    legajo export acme-export

    legajo export .claude/skills --as skills
    """
    if kind is imports.Exported.skills:
        files = workspace(ctx).export_skills(path, department=department)
        show(files, as_json, f"Skills written to {path}: {len(files):,}.")
        return
    if not ctx.obj.server:
        done = workspace(ctx).export(path, department=department)
        show(done, as_json, summary("Exported to", done))
        return
    from legajo.files import replace_file
    from legajo.upkeep.place import refuse_to_overwrite, writing_to

    if path.suffix.lower() != ".zip":
        raise InvalidInput("An export from a server is one file. Give a name that ends in .zip.")
    refuse_to_overwrite(path)
    archive = workspace(ctx).export_archive(department=department)
    with writing_to(path):
        replace_file(path, archive)
    show({"target": str(path)}, as_json, f"Exported to {path}.")


@commands.command("import")
def import_(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(exists=True, help="A table, a vault, skills, or what `legajo export` wrote.")],
    kind: imports.ImportAs = None,
    department: imports.Into = None,
    column: imports.Columns = None,
    status: imports.Statuses = None,
    day_first: imports.DayFirst = None,
    decimal_comma: imports.DecimalComma = None,
    dry_run: imports.DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring in tickets, notes or skills, or read an export into an empty workspace. Twice adds nothing.

    legajo import tickets.csv --as tasks -d support

    legajo -C acme import acme-export
    """
    from legajo.importing.folders import kind_of

    options = {
        "columns": imports.pairs(column, "--column description=Asunto"),
        "statuses": imports.pairs(status, "--status Facturado=succeeded"),
        "day_first": day_first,
        "decimal_comma": decimal_comma,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if kind or not (path.suffix.lower() == ".zip" or (path / "records").is_dir() or (path / "manifest.json").exists()):
        if (chosen := kind.value if kind else kind_of(path)) is None:
            raise InvalidInput(
                f"{path} is not a Legajo export. Say what it holds: --as events, tasks, notes or skills."
            )
        report = workspace(ctx, create=True).import_path(path, chosen, department=department, dry_run=dry_run, **given)
        show(report, as_json, imports.describe(report))
        return
    if given or dry_run or department is not None:
        raise InvalidInput("A Legajo export is read whole, as it is. Leave out the options, or give --as.")
    done = workspace(ctx, create=True).import_export(path)
    show(done, as_json, summary("Imported into", done))
