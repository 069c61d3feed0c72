"""`legajo note pull` and `push`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.cli.common import AsJson, show, workspace
from legajo.cli.memory.notes import commands
from legajo.errors import InvalidInput

if TYPE_CHECKING:
    from legajo.upkeep.records import NoteTransfer

Folder = Annotated[Path | None, typer.Argument(help="Where the files are. By default, notes/ in the workspace.")]


@commands.command()
def pull(
    ctx: typer.Context,
    folder: Folder = None,
    force: Annotated[bool, typer.Option("--force", help="Discard your edits to the files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the notes as files, to edit them. For a workspace in PostgreSQL or on a server."""
    _report(workspace(ctx).pull_notes(_working_folder(ctx, folder), force=force), as_json)


@commands.command()
def push(
    ctx: typer.Context,
    folder: Folder = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite notes that have changed since.")] = False,
    as_json: AsJson = False,
) -> None:
    """Store the files that you edited, added or deleted since `note pull`."""
    _report(workspace(ctx).push_notes(_working_folder(ctx, folder), force=force), as_json)


def _working_folder(ctx: typer.Context, folder: Path | None) -> Path:
    from legajo.config import load_settings
    from legajo.operations.services import DATABASE_FILE, NOTES_FOLDER

    root: Path = ctx.obj.folder.resolve()
    chosen = (folder or root / NOTES_FOLDER).expanduser().resolve()
    live = (root / DATABASE_FILE).exists() and not load_settings(root).database
    if live and (chosen.is_relative_to(root / NOTES_FOLDER) or chosen == root):
        raise InvalidInput(f"The files in {root / NOTES_FOLDER} are notes already. Edit them, or name another folder.")
    return chosen


def _report(done: "NoteTransfer", as_json: bool) -> None:
    lines = [
        *(f"written   {name}" for name in done.written),
        *(f"deleted   {name}" for name in done.deleted),
        *(f"failed    {name}: {cause}" for name, cause in done.failed.items()),
        *(f"conflict  {name}" for name in done.conflicts),
    ]
    if done.conflicts:
        lines.append(
            "Conflicts changed on both sides, and were left alone. See the stored text with `legajo note show`, "
            "then keep yours with `legajo note push --force`, or take the stored one with `legajo note pull --force`."
        )
    show(done, as_json, "\n".join(lines) or "Nothing has changed.")
    if done.conflicts or done.failed:
        raise typer.Exit(1)
