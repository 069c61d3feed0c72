"""Commands that talk to an agent, serve the workspace, and set other programs up to use it."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from legajo.cli.output import AsJson, Target, say, show, workspace
from legajo.errors import ConfigError, InvalidInput, ModelError, notify

if TYPE_CHECKING:
    from legajo.agent.chats import Event
    from legajo.documents.reading import Reading
    from legajo.operations.keys import Key


commands = typer.Typer()
AgentName = Annotated[str, typer.Option("--agent", "-a", help="The profile to use.")]
OUTLINE_CHARS = 4000

_SERVER_PACKAGES = ("fastapi", "jinja2", "prometheus_client", "python_multipart", "uvicorn")


@commands.command()
def read(
    ctx: typer.Context,
    document: Annotated[str, typer.Argument(help="A ref, a path, a file name, a title or a law's name.")],
    base: Annotated[str | None, typer.Option("--base", "-b", help="Look only in this base.")] = None,
    keyword: Annotated[str | None, typer.Option("--keyword", "-k", help="Only the text around this.")] = None,
    section: Annotated[str | None, typer.Option("--section", "-s", help='A heading, or "art. 9".')] = None,
    rows: Annotated[str | None, typer.Option(help='Only the table rows that match: "Client=Acme; Total>500".')] = None,
    offset: Annotated[int, typer.Option(help="Where to go on from.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Read a document, a section of it, or the text around a keyword."""
    reading = workspace(ctx).read(document, base=base, keyword=keyword, section=section, offset=offset, rows=rows)
    show(reading, as_json, "\n\n".join(_reading_blocks(reading, with_outline=not offset)))


def _reading_blocks(reading: "Reading", *, with_outline: bool) -> Iterator[str]:
    from legajo.agent.chats import location
    from legajo.documents.reading import outline_text

    if reading.rows is not None:
        yield f"{reading.text}\n\n{reading.matches} of {reading.rows} rows match.".lstrip()
    for excerpt in reading.excerpts if reading.rows is None else ():
        yield f"== {location(reading.ref, excerpt.heading, excerpt.page, excerpt.line)}\n{excerpt.text.strip()}"
    if not reading.excerpts and reading.rows is None:
        yield "The keyword is not there. Try a shorter one." if reading.matches == 0 else "There is nothing more."
    if reading.next_offset is not None:
        if with_outline and len(reading.outline) > 1:
            yield f"== Outline\n{outline_text(reading.outline, OUTLINE_CHARS)}"
        yield f"There is more: --offset {reading.next_offset}"


@commands.command()
def ask(ctx: typer.Context, question: str, agent: AgentName = "default", as_json: AsJson = False) -> None:
    """Ask an agent, which searches and reads as it needs."""
    _print_turn(workspace(ctx).agent(agent).chat().stream(question), as_json)


@commands.command()
def chat(ctx: typer.Context, agent: AgentName = "default", as_json: AsJson = False) -> None:
    """Talk to an agent, a line at a time. /new starts again; /exit or Ctrl-D ends."""
    chosen = workspace(ctx).agent(agent)
    conversation, failed = chosen.chat(), False
    for question in _questions():
        if question == "/new":
            conversation = chosen.chat()
            continue
        try:
            _print_turn(conversation.stream(question), as_json)
        except (ModelError, InvalidInput) as error:
            say(f"Error: {error}", err=True)
            failed = True
    raise typer.Exit(1 if failed and not sys.stdin.isatty() else 0)


def _questions() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            say("\n> ", err=True, nl=False)
        line = sys.stdin.readline()
        if not line or line.strip() in ("/exit", "/quit"):
            return
        if line.strip():
            yield line.strip()


def _print_turn(events: Iterable["Event"], as_json: bool) -> None:
    """Steps go to standard error, so that the answer alone can be piped."""
    mid_line = False
    for event in events:
        if as_json:
            if event.type == "answer":
                show(event.model_dump(exclude={"state"}), as_json, "")
        elif event.type == "text":
            say(event.text, nl=False)
            mid_line = not event.text.endswith("\n")
        else:
            say("", nl=mid_line)
            mid_line = False
            if event.type != "answer":
                say(f"· {event.summary}", err=True)
            elif event.sources:
                say(f"\n{event.source_list}")


@commands.command()
def mcp(ctx: typer.Context, agent: AgentName = "default") -> None:
    """Serve an agent's tools to an MCP client, over standard input and output."""
    from legajo.errors import collecting
    from legajo.integrations.mcp import serve
    from legajo.operations.background import Background

    ws = workspace(ctx, create=True)
    with collecting() as notices:
        toolset = ws.agent(agent).tools()
    for notice in notices:
        say(f"Note: {notice}", err=True)
    serve(toolset, nullcontext() if ctx.obj.server else Background(ws))


_install = typer.Typer(no_args_is_help=True, help="Set another program up to use this workspace.")
commands.add_typer(_install, name="install")


@_install.command("claude-code")
def claude_code(
    ctx: typer.Context,
    project: Annotated[Path, typer.Option(help="The folder that Claude Code is started in.")] = Path(),
    agent: AgentName = "default",
    local: Annotated[bool, typer.Option("--local", help="Put the hooks in .claude/settings.local.json.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Remove what this command added.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the change, and write nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add the MCP server, and hooks that give each prompt its brief and log failed tools."""
    from legajo.integrations.claude_code import Setup, plan

    target: Target = ctx.obj
    project = project.expanduser().resolve()
    files = plan(project, None if undo else Setup(target.folder.resolve(), target.server, agent, local))
    if not undo:
        _check(ctx, agent, create=not dry_run)
    if not dry_run:
        for file in files:
            file.save()
        with suppress(OSError):
            if undo and files:
                (project / ".claude").rmdir()  # only if it is empty
    diffs = {str(file.path): file.diff() for file in files}
    outcome = _outcome(bool(files), undo=undo, dry_run=dry_run)
    show({"changes": diffs, "written": bool(files) and not dry_run}, as_json, "\n\n".join([*diffs.values(), outcome]))


def _check(ctx: typer.Context, agent: str, *, create: bool) -> None:
    """A wrong agent, URL or key is refused now rather than at every prompt."""
    from legajo.operations.services import is_workspace

    target: Target = ctx.obj
    if create or target.server or is_workspace(target.folder):
        workspace(ctx, create=create).get_grant(agent)
    if target.key:
        notify("The key is not written to the settings. Start Claude Code with it in LEGAJO_KEY.")


def _outcome(changed: bool, *, undo: bool, dry_run: bool) -> str:
    if not changed:
        return "Nothing to undo." if undo else "Already installed: nothing to change."
    if dry_run:
        return "Nothing was written. Run it without --dry-run to make this change."
    if undo:
        return "Removed. The workspace is as it was."
    return 'Installed. Restart Claude Code, and approve the server "legajo". Briefs are quickest under `legajo serve`.'


key_commands = typer.Typer(name="key", help="Make, list and revoke the server's keys.", no_args_is_help=True)
commands.add_typer(key_commands)


@commands.command()
def serve(
    ctx: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on. Beyond loopback it needs a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    wait_for_key: Annotated[
        bool, typer.Option("--wait-for-key", help="Start only once the workspace has a key. For a container.")
    ] = False,
) -> None:
    """Serve the HTTP API, MCP and the dashboard."""
    if not all(map(find_spec, _SERVER_PACKAGES)):
        from legajo.errors import install_line

        raise ConfigError(f"The server needs more packages. Run: {install_line('server')}")
    if ctx.obj.server:
        raise InvalidInput("A server runs on a workspace, not on another server. Drop --server or LEGAJO_SERVER.")
    from legajo.server.app import run

    run(workspace(ctx, create=True), host, port, lambda line: say(line, err=True), wait_for_key=wait_for_key)


@key_commands.command("add")
def add_key(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="History shows its writes as key:NAME.")],
    role: Literal["reader", "agent", "admin"] = "agent",
    department: Annotated[
        list[str] | None, typer.Option("--department", "-d", help="Only this department. Repeatable.")
    ] = None,
    base: Annotated[list[str] | None, typer.Option("--base", "-b", help="Only this base. Repeatable.")] = None,
    agent: Annotated[str | None, typer.Option(help="Take the department, bases and policy from this profile.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    key = workspace(ctx, create=True).add_key(name, role, departments=department, bases=base, agent=agent)
    show(key, as_json, key.secret)
    if not as_json:
        say(f"{_line(key)}\nKeep it now: it is not shown again. The server asks everyone for a key.", err=True)


@key_commands.command("list")
def list_keys(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    keys = workspace(ctx).list_keys()
    show(keys, as_json, "\n".join(map(_line, keys)) or "No keys. Make one with: legajo key add NAME")


@key_commands.command("revoke")
def revoke_key(ctx: typer.Context, name: str, as_json: AsJson = False) -> None:
    """Make a key stop working at once."""
    workspace(ctx).revoke_key(name)
    show({"revoked": name}, as_json, f"Revoked {name}.")


def _line(key: "Key") -> str:
    def listed(names: tuple[str, ...] | None) -> str:
        return "all" if names is None else ", ".join(name or '""' for name in names) or "none"

    scope = f"departments: {listed(key.departments)}  bases: {listed(key.bases)}"
    revoked = f"  revoked {key.revoked_at:%Y-%m-%d}" if key.revoked_at else ""
    return f"{key.name}  {key.role}  {f'profile: {key.agent}' if key.agent else scope}{revoked}"
