"""`legajo backup`, `restore` and `migrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.cli.common import AsJson, show, workspace

if TYPE_CHECKING:
    from legajo.upkeep.records import Copy

commands = typer.Typer()

Replace = Annotated[bool, typer.Option("--replace", help="Replace what is there. It is kept in .replaced/.")]
_COUNTED = ("events", "notes", "playbooks", "lessons", "decisions", "tasks", "documents")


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
        from legajo.dates import system_clock
        from legajo.operations import places

        root = ctx.obj.folder.resolve()
        done = places.restore(root, load_settings(root).database, file.expanduser(), system_clock(), replace=replace)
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
