"""Commands to consolidate memory and to see what it has done for the work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.cli.common import AsJson, Seen, say, show, workspace
from legajo.errors import ConfigError, InvalidInput

if TYPE_CHECKING:
    from legajo.tasks.metrics import Report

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
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write one HTML file with the charts.")] = None,
    language: Annotated[str, typer.Option(help="Of the HTML file: en or es.")] = "en",
) -> None:
    """Show how tasks went, by month and department, and whether memory helps."""
    from legajo.tasks.metrics_text import as_csv, as_text

    if as_json + csv + (html is not None) > 1:
        raise typer.BadParameter("Choose --json or --csv or --html.")
    figures = workspace(ctx).report(department)
    if html is not None:
        _write_html(figures, html, language)
    elif csv:
        say(as_csv(figures), nl=False)
    else:
        show(figures, as_json, as_text(figures))


def _write_html(figures: "Report", file: Path, language: str) -> None:
    try:
        from legajo.server.pages.export import report_html
    except ModuleNotFoundError as error:
        raise ConfigError('An HTML report needs Jinja: pip install "legajo[server]"') from error
    try:
        file.write_text(report_html(figures, language), encoding="utf-8")
    except OSError as error:
        raise InvalidInput(f"Cannot write {file}: {error.strerror}. Check the path.") from error
    say(f"Wrote {file}.")
