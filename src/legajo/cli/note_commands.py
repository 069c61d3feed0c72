"""Commands on notes and playbooks."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from legajo.cli.output import (
    AsJson,
    Department,
    IfVersion,
    Limit,
    Offset,
    Seen,
    card,
    line,
    read_text,
    show,
    typed_or_piped,
    workspace,
)
from legajo.errors import Conflict, InvalidInput, NotFound

if TYPE_CHECKING:
    from legajo.memory.playbooks import Playbook
    from legajo.upkeep import NoteTransfer


note_commands = typer.Typer(name="note", help="What is known: markdown notes and their versions.", no_args_is_help=True)

NoteName = Annotated[str, typer.Argument(help="Its path under notes/, such as legal/plazos.md.")]
Folder = Annotated[str, typer.Option("--department", "-d", help="Its department, if the name does not start with it.")]
Text = Annotated[str | None, typer.Argument(help="The text, or - to read it from standard input.")]
File = Annotated[Path | None, typer.Option("--file", "-f", help="Take the text from this file.")]
IfNoteVersion = Annotated[int | None, typer.Option(help="Refuse unless the note is still at this version.")]

_LIST_MARK = re.compile(r"^\s*(?:\d{1,3}[.)]|[-*•])\s+")


@note_commands.command("add")
def add_note(
    ctx: typer.Context,
    name: NoteName,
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


@note_commands.command()
def write(
    ctx: typer.Context,
    name: NoteName,
    text: Text = None,
    file: File = None,
    department: Folder = "",
    if_version: IfNoteVersion = None,
    as_json: AsJson = False,
) -> None:
    """Write a note. Its earlier text stays as a version."""
    _write(ctx, _under(department, name), _content(text, file), as_json, expected_version=if_version)


@note_commands.command()
def append(
    ctx: typer.Context,
    name: NoteName,
    text: Text = None,
    file: File = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Add to the end of a note."""
    _write(ctx, _under(department, name), _content(text, file), as_json, append=True)


@note_commands.command("list")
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


@note_commands.command("show")
def show_note(
    ctx: typer.Context,
    name: NoteName,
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


@note_commands.command()
def versions(ctx: typer.Context, name: NoteName, department: Folder = "", as_json: AsJson = False) -> None:
    """List a note's versions, hand edits included."""
    found = workspace(ctx).memory.note_versions(_under(department, name))
    lines = (
        f"v{each.version}  {each.at:%Y-%m-%d %H:%M}  {each.author}  "
        + ("deleted" if each.content is None else f"{len(each.content):,} characters")
        for each in found
    )
    show(found, as_json, "\n".join(lines))


@note_commands.command()
def diff(
    ctx: typer.Context,
    name: NoteName,
    old: Annotated[int | None, typer.Argument(help="By default, the version before NEW.")] = None,
    new: Annotated[int | None, typer.Argument(help="By default, the latest.")] = None,
    department: Folder = "",
    as_json: AsJson = False,
) -> None:
    """Compare two versions of a note."""
    text = workspace(ctx).memory.diff_note(_under(department, name), old, new)
    show({"diff": text}, as_json, text or "The two versions have the same lines.")


@note_commands.command()
def restore(ctx: typer.Context, name: NoteName, version: int, department: Folder = "", as_json: AsJson = False) -> None:
    """Bring an earlier text back, as a new version."""
    memory, name = workspace(ctx).memory, _under(department, name)
    memory.restore_note(name, version)
    note = memory.read_note(name)
    show(note, as_json, f"{note.ref} is at version {note.version}, with the text of version {version}.")


@note_commands.command()
def delete(
    ctx: typer.Context,
    name: NoteName,
    department: Folder = "",
    if_version: IfNoteVersion = None,
    as_json: AsJson = False,
) -> None:
    """Remove a note. Its versions stay, and can be restored."""
    memory, name = workspace(ctx).memory, _under(department, name)
    note = memory.read_note(name)
    memory.delete_note(name, expected_version=if_version)
    show(note, as_json, f"Deleted. To undo it: legajo note restore '{note.name}' {note.version}")


def _under(department: str, name: str) -> str:
    from legajo.core.access import department_name
    from legajo.core.records import name_in

    folder, name = department_name(department), name_in("note", name)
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


WorkingFolder = Annotated[Path | None, typer.Argument(help="Where the files are. By default, notes/ in the workspace.")]


@note_commands.command()
def pull(
    ctx: typer.Context,
    folder: WorkingFolder = None,
    force: Annotated[bool, typer.Option("--force", help="Discard your edits to the files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the notes as files, to edit them. For a workspace in PostgreSQL or on a server."""
    _report(workspace(ctx).pull_notes(_working_folder(ctx, folder), force=force), as_json)


@note_commands.command()
def push(
    ctx: typer.Context,
    folder: WorkingFolder = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite notes that have changed since.")] = False,
    as_json: AsJson = False,
) -> None:
    """Store the files that you edited, added or deleted since `note pull`."""
    _report(workspace(ctx).push_notes(_working_folder(ctx, folder), force=force), as_json)


def _working_folder(ctx: typer.Context, folder: Path | None) -> Path:
    from legajo.config import DATABASE_FILE, NOTES_FOLDER, load_settings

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


playbook_commands = typer.Typer(
    name="playbook", help="How things are done: steps with a track record.", no_args_is_help=True
)

PlaybookName = Annotated[str, typer.Argument(help="Its name, or its ref.")]
Whose = Annotated[str | None, typer.Option("--department", "-d", help="Needed if several have one of this name.")]
Version = Annotated[int | None, typer.Option("--version", "-v", help="By default, the current one.")]


@playbook_commands.command("add")
def add_playbook(
    ctx: typer.Context,
    name: str,
    description: Annotated[str, typer.Argument(help="When to use it.")],
    step: Annotated[list[str] | None, typer.Option("--step", "-s", help="A step. Repeat it for each.")] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="A file with a step on each line, or -.")] = None,
    department: Department = "",
    if_version: IfVersion = None,
    as_json: AsJson = False,
) -> None:
    """Save a playbook. New steps make a new version.

    legajo playbook add intake "Taking on a client" -s "Check for conflicts" -s "Sign the engagement letter"
    """
    if not step and file is None:
        raise typer.BadParameter("Give each step with --step, or all of them with --file.", param_hint="--step")
    listed = [] if file is None else [_LIST_MARK.sub("", each) for each in read_text(file).splitlines()]
    memory = workspace(ctx, create=True).memory
    memory.save_playbook(name, description, [*listed, *(step or ())], department, expected_version=if_version)
    _show_summary(memory.get_playbook(name, department), as_json)


@playbook_commands.command("list")
def list_playbooks(
    ctx: typer.Context, department: Seen = None, limit: Limit = 100, offset: Offset = 0, as_json: AsJson = False
) -> None:
    """List the playbooks, best record first."""
    playbooks = workspace(ctx).memory.list_playbooks(department=department, limit=limit, offset=offset)
    nothing = 'No playbooks. Save one with: legajo playbook add NAME "When to use it" -s "First step" -s "Second"'
    show(playbooks, as_json, "\n".join(map(_summary, playbooks)) or nothing)


@playbook_commands.command("show")
def show_playbook(
    ctx: typer.Context,
    name: PlaybookName,
    department: Whose = None,
    version: Annotated[int | None, typer.Option("--version", "-v", help="Another version's steps.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a playbook's steps, and the record of each version."""
    from legajo.memory.playbooks import numbered

    playbook = workspace(ctx).memory.get_playbook(name, department)
    shown = playbook.at_version(playbook.version if version is None else version)
    fields = {
        "Description": shown.description,
        f"Steps of version {shown.version}": numbered(shown.steps).splitlines(),
        "Versions": [
            f"v{each.version}, {each.standing}: {each.successes} succeeded, {each.failures} failed"
            + (f", last used {each.last_used:%Y-%m-%d}" if each.last_used else "")
            for each in playbook.versions
        ],
        "State": ", ".join(_marks(playbook)),
        "Flag": playbook.flag,
    }
    show(playbook if version is None else shown, as_json, card(playbook, fields))


@playbook_commands.command()
def outcome(
    ctx: typer.Context,
    name: PlaybookName,
    result: Literal["success", "failure"],
    department: Whose = None,
    version: Version = None,
    as_json: AsJson = False,
) -> None:
    """Count a success or a failure."""
    memory = workspace(ctx).memory
    memory.record_playbook_outcome(name, result == "success", department, version)
    _show_summary(memory.get_playbook(name, department), as_json)


@playbook_commands.command()
def export(
    ctx: typer.Context,
    name: Annotated[str | None, typer.Argument(help="By default, all of them.")] = None,
    department: Seen = None,
    as_json: AsJson = False,
) -> None:
    """Print playbooks as markdown."""
    memory = workspace(ctx).memory
    chosen = memory.list_playbooks(department=department) if name is None else [memory.get_playbook(name, department)]
    pages = {playbook.ref: playbook.to_markdown() for playbook in chosen}
    show(pages, as_json, "\n".join(pages.values()).rstrip() or "No playbooks.")


@playbook_commands.command()
def pin(
    ctx: typer.Context, name: PlaybookName, department: Whose = None, version: Version = None, as_json: AsJson = False
) -> None:
    """Keep one version in use, whatever its record."""
    _show_summary(workspace(ctx).memory.pin_playbook(name, department, version), as_json)


@playbook_commands.command()
def unpin(ctx: typer.Context, name: PlaybookName, department: Whose = None, as_json: AsJson = False) -> None:
    """Let revisions compete again."""
    _show_summary(workspace(ctx).memory.unpin_playbook(name, department), as_json)


@playbook_commands.command()
def approve(ctx: typer.Context, name: PlaybookName, department: Whose = None, as_json: AsJson = False) -> None:
    """Put the competing revision in use now."""
    _show_summary(workspace(ctx).memory.approve_revision(name, department), as_json)


@playbook_commands.command()
def rollback(
    ctx: typer.Context,
    name: PlaybookName,
    department: Whose = None,
    version: Annotated[int | None, typer.Option("--version", "-v", help="The version to go back to.")] = None,
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier version."""
    _show_summary(workspace(ctx).memory.roll_back_playbook(name, department, version), as_json)


@playbook_commands.command()
def unflag(ctx: typer.Context, name: PlaybookName, department: Whose = None, as_json: AsJson = False) -> None:
    """Mark a playbook as checked. It needs no review until it fails again."""
    memory = workspace(ctx).memory
    memory.clear_flag(ref := memory.get_playbook(name, department).ref)
    _show_summary(memory.get_playbook(ref), as_json)


def _show_summary(playbook: "Playbook", as_json: bool) -> None:
    show(playbook, as_json, _summary(playbook))


def _marks(playbook: "Playbook") -> list[str]:
    marks = {"draft": playbook.draft, "pinned": playbook.pinned, "needs review": playbook.needs_review}
    marks["being challenged"] = playbook.challenger is not None
    return [mark for mark, applies in marks.items() if applies]


def _summary(playbook: "Playbook") -> str:
    record = [f"{playbook.successes} succeeded", f"{playbook.failures} failed", *_marks(playbook)]
    return f"{playbook.ref}  v{playbook.version}  {', '.join(record)}  {line(playbook.description)}"


commands = typer.Typer()
commands.add_typer(note_commands)
commands.add_typer(playbook_commands)
