"""`legajo doctor`."""

import typer

from legajo.cli.common import AsJson, show, workspace

commands = typer.Typer()


@commands.command()
def doctor(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check the settings, database, index and models, and say how to fix what is wrong. Exits with 1 on a fault."""
    from legajo.operations.doctor import examine
    from legajo.operations.services import is_workspace

    folder = ctx.obj.folder.resolve()
    found = workspace(ctx).doctor() if ctx.obj.server or not is_workspace(folder) else examine(folder)
    show(found, as_json, "\n".join(f"{each.status:<8} {each.area:<9} {each.message}" for each in found))
    if any(each.status == "fault" for each in found):
        raise typer.Exit(1)
