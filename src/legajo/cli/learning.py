"""Commands to consolidate memory and to see what it has done for the work."""

from typing import Annotated

import typer

from legajo.cli.common import AsJson, Seen, say, show, workspace

commands = typer.Typer()


@commands.command()
def consolidate(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Prune, fold repeats, flag what is stale and propose lessons."""
    text = workspace(ctx).memory.consolidate(dry_run=dry_run)
    show({"dry_run": dry_run, "report": text}, as_json, text)


@commands.command()
def report(
    ctx: typer.Context,
    department: Seen = None,
    as_json: AsJson = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV: a line for each month and department.")] = False,
) -> None:
    """Show how tasks went, by month and department, and whether memory helps."""
    from legajo.tasks.metrics_text import as_csv, as_text

    if as_json and csv:
        raise typer.BadParameter("Choose --json or --csv.")
    figures = workspace(ctx).report(department)
    if csv:
        say(as_csv(figures), nl=False)
    else:
        show(figures, as_json, as_text(figures))
