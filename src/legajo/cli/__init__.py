"""The `legajo` command: global options, the list of commands, and exit codes.

The commands import the rest of Legajo only when they run, so that `--help` is instant.
"""

import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from legajo.cli import (
    agent_commands,
    document_commands,
    journal_commands,
    learning_commands,
    note_commands,
    task_commands,
    upkeep_commands,
)
from legajo.cli.output import Target, say
from legajo.errors import LegajoError, collecting

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for module in (
    document_commands,
    task_commands,
    agent_commands,
    journal_commands,
    note_commands,
    learning_commands,
    upkeep_commands,
):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"legajo {version('legajo')}")
        raise typer.Exit


@app.callback()
def _global_options(
    ctx: typer.Context,
    folder: Annotated[
        Path, typer.Option("-C", "--workspace", envvar="LEGAJO_WORKSPACE", help="The workspace's folder.")
    ] = Path(),
    server: Annotated[str | None, typer.Option(envvar="LEGAJO_SERVER", help="Use the server at this URL.")] = None,
    key: Annotated[str | None, typer.Option(envvar="LEGAJO_KEY", help="The key for that server.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Institutional memory and knowledge for AI agents."""
    ctx.obj = Target(folder.expanduser(), server, key)


def main() -> None:
    # Imports make many objects and no garbage: collecting as often as usual would take a fifth of the start-up.
    gc.set_threshold(100_000)
    with collecting() as notices:
        try:
            app(prog_name="legajo")
        except LegajoError as error:
            say(f"Error: {error}", err=True)
            sys.exit(1)
        finally:
            gc.freeze()  # and so would the last collection, on the way out
            for notice in notices:
                say(f"Note: {notice}", err=True)
