"""Commands that set other programs up to use a workspace."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from legajo.cli.agents import AgentName
from legajo.cli.common import AsJson, Target, show, workspace
from legajo.notices import notify

commands = typer.Typer()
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
    from legajo.integrations.claude_code.install import Setup, plan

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
