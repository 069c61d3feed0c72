"""`legajo note`."""

from pathlib import Path
from typing import Annotated

import typer

from legajo.cli.common import AsJson, Seen, read_text, show, workspace
from legajo.cli.memory.shared import Offset, line, typed_or_piped
from legajo.errors import Conflict, NotFound

commands = typer.Typer(name="note", help="What is known: markdown notes and their versions.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Its path under notes/, such as legal/plazos.md.")]
Folder = Annotated[str, typer.Option("--department", "-d", help="Its department, if the name does not start with it.")]
Text = Annotated[str | None, typer.Argument(help="The text, or - to read it from standard input.")]
File = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from this file.")]
IfVersion = Annotated[int | None, typer.Option(help="Refuse unless the note is still at this version.")]


@commands.command("add")
def add_note(
    ctx: typer.Context,
    name: Name,
    text: Text = None,
    file: File = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Write a new note.

    legajo note add legal/deadlines "Check every deadline twice."
    """
    name = _under(department, name)
    try:
        _write(ctx, name, _content(text, file), as_json, expected_version=0)
    except Conflict as error:
        raise Conflict(f'There is a note "{name}" already. Use `legajo note append` or `legajo note write`.') from error


@commands.command()
def write(
    ctx: typer.Context,
    name: Name,
    text: Text = None,
    file: File = None,
    department: Folder = "",
    if_version: IfVersion = None,
    as_json: AsJson = False,
) -> None:
    """Write a note. Its earlier text stays as a version."""
    _write(ctx, _under(department, name), _content(text, file), as_json, expected_version=if_version)


@commands.command()
def append(
    ctx: typer.Context,
    name: Name,
    text: Text = None,
    file: File = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Add to the end of a note."""
    _write(ctx, _under(department, name), _content(text, file), as_json, append=True)


@commands.command("list")
def list_notes(
    ctx: typer.Context,
    department: Seen = None,
    limit: Annotated[int | None, typer.Option("--limit", "-n", help="How many at most.")] = None,
    offset: Offset = 0,
    as_json: AsJson = False,
) -> None:
    """List the notes."""
    notes = workspace(ctx).memory.list_notes(department, limit=limit, offset=offset)
    lines = (f"{note.ref}  v{note.version}  {note.updated_at:%Y-%m-%d}  {line(note.content[:1000])}" for note in notes)
    show(notes, as_json, "\n".join(lines) or 'No notes. Write one with: legajo note add NAME "What is known"')


@commands.command("show")
def show_note(
    ctx: typer.Context,
    name: Name,
    version: Annotated[int | None, typer.Option("--version", "-v", help="An earlier version.")] = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Print a note's text."""
    memory, name = workspace(ctx).memory, _under(department, name)
    if version is None:
        note = memory.read_note(name)
        show(note, as_json, note.content.removesuffix("\n"))
        return
    earlier = {each.version: each for each in memory.note_versions(name)}
    if version not in earlier:
        raise NotFound(f"The note has no version {version}. Its versions go from 1 to {max(earlier)}.")
    text = earlier[version].content
    show(earlier[version], as_json, "(deleted)" if text is None else text.removesuffix("\n"))


@commands.command()
def versions(ctx: typer.Context, name: Name, department: Folder = "", as_json: AsJson = False) -> None:
    """List a note's versions, hand edits included."""
    found = workspace(ctx).memory.note_versions(_under(department, name))
    lines = (
        f"v{each.version}  {each.at:%Y-%m-%d %H:%M}  {each.author}  "
        + ("deleted" if each.content is None else f"{len(each.content):,} characters")
        for each in found
    )
    show(found, as_json, "\n".join(lines))


@commands.command()
def diff(
    ctx: typer.Context,
    name: Name,
    old: Annotated[int | None, typer.Argument(help="By default, the version before NEW.")] = None,
    new: Annotated[int | None, typer.Argument(help="By default, the latest.")] = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Compare two versions of a note."""
    text = workspace(ctx).memory.diff_note(_under(department, name), old, new)
    show({"diff": text}, as_json, text or "The two versions have the same lines.")


@commands.command()
def restore(ctx: typer.Context, name: Name, version: int, department: Folder = "", as_json: AsJson = False) -> None:
    """Bring an earlier text back, as a new version."""
    memory, name = workspace(ctx).memory, _under(department, name)
    memory.restore_note(name, version)
    note = memory.read_note(name)
    show(note, as_json, f"{note.ref} is at version {note.version}, with the text of version {version}.")


@commands.command()
def delete(
    ctx: typer.Context, name: Name, department: Folder = "", if_version: IfVersion = None, as_json: AsJson = False
) -> None:
    """Remove a note. Its versions stay, and can be restored."""
    memory, name = workspace(ctx).memory, _under(department, name)
    note = memory.read_note(name)
    memory.delete_note(name, expected_version=if_version)
    show(note, as_json, f"Deleted. To undo it: legajo note restore '{note.name}' {note.version}")


def _under(department: str, name: str) -> str:
    from legajo.access import department_name

    folder, name = department_name(department), name.removeprefix("note:")
    return name if not folder or name.lower().startswith(f"{folder}/") else f"{folder}/{name}"


def _content(text: str | None, file: Path | None) -> str:
    if file is not None and text is None:
        return read_text(file)
    if file is None and text is not None:
        return typed_or_piped(text if text == "-" or text.endswith("\n") else text + "\n")
    raise typer.BadParameter("Give the text, - for standard input, or --file; only one of them.", param_hint="TEXT")


def _write(
    ctx: typer.Context,
    name: str,
    content: str,
    as_json: bool,
    *,
    append: bool = False,
    expected_version: int | None = None,
) -> None:
    memory = workspace(ctx, create=True).memory
    memory.write_semantic(name, content, append=append, expected_version=expected_version)
    note = memory.read_note(name)
    show(note, as_json, f"{note.ref} is at version {note.version}.")
