"""`legajo export` and `legajo import`."""

from pathlib import Path
from typing import Annotated

import typer

from legajo.cli.backups import summary
from legajo.cli.common import AsJson, Seen, show, workspace
from legajo.errors import InvalidInput

commands = typer.Typer()


@commands.command()
def export(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(help="A new folder, or a file that ends in .zip.")],
    department: Seen = None,
    as_json: AsJson = False,
) -> None:
    """Write the records as JSON Lines and markdown.

    legajo export acme-export
    """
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
    path: Annotated[Path, typer.Argument(exists=True, help="What `legajo export` wrote.")],
    as_json: AsJson = False,
) -> None:
    """Read an export into an empty workspace.

    legajo -C acme import acme-export
    """
    done = workspace(ctx, create=True).import_export(path)
    show(done, as_json, summary("Imported into", done))
