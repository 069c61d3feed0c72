"""Claude Code's hooks, and adding them and the MCP server to a project's settings.

A hook is a new process at every prompt, so this module imports little until it finds that no server is running.
Its command is apart from `legajo`, whose exit code 2 would make Claude Code discard the prompt.
"""

import argparse
import copy
import difflib
import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from legajo.client import LOOPBACK, NoServer, RefusedKey, Transport
from legajo.core.files import replace_file
from legajo.core.text import digest, shorten, storable
from legajo.errors import ConfigError, Forbidden, InvalidInput, LegajoError, NotFound, StorageError, collecting, notify
from legajo.memory.intake import MASK, mask_text

if TYPE_CHECKING:
    from legajo.workspace import Workspace


ADDRESS_FILE = ".server.json"
WAIT_SECONDS = 8

# The user can rewind a conversation, and no hook is told, so nothing is taken as known for long.
PROMPTS_REMEMBERED = 10
KEPT_SECONDS = 7 * 24 * 3600
# Stored text is quoted line by line in a brief, so it can match neither.
_ENTRY = re.compile(r"^\[.*\n(?:> .*\n)*", re.MULTILINE)
_EMPTY_SECTION = re.compile(r"^\n## .*\n(?!\[)", re.MULTILINE)

SERVER_NAME = "legajo"
# A token is 3.5 characters at most, so a brief stays under the 10,000 that Claude Code passes on whole.
BRIEF_TOKENS = 2000
MAX_PROMPT_CHARS = 20_000
MAX_SUBJECT_CHARS = 300
MAX_ERROR_CHARS = 1200
# Most are slips that the model mends at once. At this level they can be found, and are pruned when old.
FAILURE_SIGNIFICANCE = 3
_SUBJECTS = ("command", "file_path", "notebook_path", "url", "pattern", "query")
_SHELL_SECRET = re.compile(
    r"""((?:(?:TOKEN|KEY|SECRET|PASS|PASSWORD|_PWD)=|--(?:[a-z]{1,20}-)?(?:token|password|secret|key)[= ]"""
    r"""|(?:-u|--user) ["']?[\w.@-]{1,100}:))(?:"[^"\n]*"|'[^'\n]*'|\S+)"""
)

MAX_MESSAGE_CHARS = 500

HOOK_SECONDS = 30
# With -P, a file or folder of the project that is named like a module is not imported in its place.
_RUN_LEGAJO = ["-P", "-m", "legajo"]
_RUN_HOOK = ["-P", "-m", "legajo.integrations.claude_code"]


class Link(ExitStack):
    """Reaches the workspace through its server, whose models are loaded, or else by opening it.

    It calls operations with plain JSON: the typed records of `legajo.Client` take too long to load for a hook.
    """

    def __init__(self, folder: Path, server: str | None) -> None:
        super().__init__()
        self._folder, self._server = folder, server
        self._transport = None
        if url := server or _announced(folder):
            self._transport = Transport(url, os.environ.get("LEGAJO_KEY"), WAIT_SECONDS, retries=0)
            self.callback(self._transport.close)

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """An operation's result, as JSON."""
        if self._transport:
            try:
                return json.loads(self._transport.post(f"/v1/{operation}", arguments, writes=False))["result"]
            except NoServer:
                if self._server:
                    raise
            except RefusedKey:
                if self._server:
                    fix = "Put one in LEGAJO_KEY before starting Claude Code."
                    raise Forbidden(f"{self._transport.url} needs a valid key. {fix}") from None
            self._transport = None
        from pydantic_core import to_jsonable_python

        group = self._workspace if hasattr(self._workspace, operation) else self._workspace.memory
        return to_jsonable_python(getattr(group, operation)(**arguments))

    @cached_property
    def _workspace(self) -> "Workspace":
        from legajo.operations.services import is_workspace
        from legajo.workspace import Workspace

        if not is_workspace(self._folder):
            raise NotFound(f"There is no workspace in {self._folder}. Run `legajo install claude-code` again.")
        return self.enter_context(Workspace(self._folder))


def _announced(folder: Path) -> str | None:
    """The file outlives a server that was killed, and may come with a copied folder: prompts stay on this machine."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        address = json.loads((folder / ADDRESS_FILE).read_bytes())
        if os.name == "posix":
            os.kill(address["pid"], 0)  # sends nothing, and fails if the process is gone
        if urlsplit(address["url"]).hostname in LOOPBACK:
            return str(address["url"])
    return None


class Session:
    """Its file only saves tokens, so a failure to read or write it is not an error."""

    def __init__(self, session_id: str | None) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
        self._folder = state / "legajo" / "claude-code"
        self._file = self._folder / f"{digest(ascii(session_id))}.json" if session_id else None

    def only_new(self, brief: str) -> str:
        """The brief without the entries that were given lately, or nothing if that leaves none."""
        earlier = self._read()
        known = {each for prompt in earlier for each in prompt}
        rest = _ENTRY.sub(lambda entry: "" if digest(entry[0]) in known else entry[0], brief)
        given = [digest(entry) for entry in _ENTRY.findall(rest)]
        self._write([*earlier, given][-PROMPTS_REMEMBERED:])
        return _EMPTY_SECTION.sub("", rest) if given else ""

    def reset(self) -> None:
        with suppress(OSError):
            for file in self._folder.glob("*.json"):
                if file == self._file or file.stat().st_mtime < time.time() - KEPT_SECONDS:
                    file.unlink(missing_ok=True)

    def _read(self) -> list[list[str]]:
        with suppress(OSError, ValueError):
            return list(json.loads(self._file.read_bytes())) if self._file else []
        return []

    def _write(self, prompts: list[list[str]]) -> None:
        if self._file:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file.write_text(json.dumps(prompts))


Json = dict[str, Any]


def respond(event: Json, link: Link, agent: str) -> Json | None:
    hook = HOOKS.get(event["hook_event_name"])
    return hook(event, link, agent) if hook else None


def _start_afresh(event: Json, link: Link, agent: str) -> None:
    """After a clear or a compaction the model no longer has what it was given."""
    Session(event.get("session_id")).reset()


def _give_brief(event: Json, link: Link, agent: str) -> Json | None:
    if not (prompt := event["prompt"].strip()):
        return None
    grant = link.call("get_grant", agent=agent)
    brief = link.call(
        "build_brief",
        task=prompt[:MAX_PROMPT_CHARS],
        department=grant["reads"],
        budget=BRIEF_TOKENS,
        bases=[base["name"] for base in grant["bases"]],
        memory=grant["memory"] != "off",
        user=grant["caller"],
    )
    reply: Json = {}
    if text := Session(event.get("session_id")).only_new(brief["text"]):
        reply["hookSpecificOutput"] = {"hookEventName": event["hook_event_name"], "additionalContext": text}
    try:
        if grant["memory"] == "write":
            _keep_instructions(prompt, link, grant)
    except LegajoError as error:
        reply["systemMessage"] = shorten(f"Legajo could not learn from this prompt. {error}", MAX_SUBJECT_CHARS)
    return reply or None


def _keep_instructions(prompt: str, link: Link, grant: Json) -> None:
    """Only a prompt that corrects or instructs is kept: the whole department could read the others."""
    link.call(
        "record_transcript",
        messages=[{"role": "user", "content": _masked(prompt)[:MAX_PROMPT_CHARS]}],
        about=grant["caller"],
        department=grant["writes"],
        key=str(uuid4()),
        only_instructions=True,
    )


def _log_failure(event: Json, link: Link, agent: str) -> None:
    tool = event["tool_name"]
    if event.get("is_interrupt") or tool.startswith(f"mcp__{SERVER_NAME}__"):
        return
    grant = link.call("get_grant", agent=agent)
    if grant["memory"] != "write":
        return
    description = _described(tool, event.get("tool_input") or {}, str(event.get("error") or ""))
    link.call(
        "log_event",
        event_type="tool_error",
        department=grant["writes"],
        description=description,
        significance=FAILURE_SIGNIFICANCE,
        data={"tool": tool, "session": event.get("session_id")},
        key="claude-code:" + digest(ascii((event.get("session_id"), event.get("tool_use_id") or description))),
    )


def _described(tool: str, arguments: Json, error: str) -> str:
    """What was being done, never a file's content. Masked before it is cut, since half a secret has no known shape."""
    subject = _masked(next((str(arguments[name]) for name in _SUBJECTS if arguments.get(name)), ""))
    error = _masked(error)
    if len(error) > MAX_ERROR_CHARS:
        error = f"{shorten(error, MAX_ERROR_CHARS // 3)}\n{error[-MAX_ERROR_CHARS * 2 // 3 :]}"
    return f"{tool} failed{': ' if subject else '.'}{shorten(subject, MAX_SUBJECT_CHARS)}\n{error}".strip()


def _masked(text: str) -> str:
    return mask_text(_SHELL_SECRET.sub(rf"\1{MASK}", storable(text.strip())))


HOOKS: dict[str, Callable[[Json, Link, str], Json | None]] = {
    "SessionStart": _start_afresh,
    "UserPromptSubmit": _give_brief,
    "PostToolUseFailure": _log_failure,
}


class _Options(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidInput(f"{message}. Run `legajo install claude-code` again.")


def main() -> None:
    options = _Options()
    options.add_argument("--workspace", type=Path, default=Path())
    options.add_argument("--server")
    options.add_argument("--agent", default="default")
    try:
        given = options.parse_args()
        with collecting(), Link(given.workspace, given.server) as link:
            reply = respond(json.loads(sys.stdin.buffer.read()), link, given.agent)
    except Exception as error:  # noqa: BLE001  Whatever went wrong, the user is told and the prompt goes on.
        cause = str(error) if isinstance(error, LegajoError) else f"{type(error).__name__}: {error}"
        reply = {"systemMessage": shorten(f"Legajo's hook did nothing. {cause}", MAX_MESSAGE_CHARS)}
    if reply:
        print(json.dumps(reply))


Container = TypeVar("Container", dict[str, Any], list[Any])


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
            found = json.loads(self._text if self._text.strip() else "{}")
        except OSError as error:
            self._refuse(f"it cannot be read: {error.strerror}")
        except (ValueError, RecursionError) as error:
            self._refuse(f"it is not valid JSON in UTF-8: {error}")
        if not isinstance(found, dict):
            self._refuse("it is not a JSON object")
        self._found: dict[str, Any] = found
        self.content = copy.deepcopy(self._found)

    @property
    def changed(self) -> bool:
        return self.content != self._found

    def part(self, parent: dict[str, Any], name: str, kind: type[Container]) -> Container:
        """The object or list under `name`, or a new one that is not yet attached."""
        value = parent.get(name, kind())
        if not isinstance(value, kind):
            self._refuse(f'"{name}" is not a JSON {"object" if kind is dict else "list"}')
        return value

    def diff(self) -> str:
        before, after = self._text.splitlines(), self._rendered().splitlines()
        return "\n".join(difflib.unified_diff(before, after, str(self.path), str(self.path), lineterm=""))

    def save(self) -> None:
        try:
            if self.content or self.path.is_symlink():
                # Through a link, which is how settings are kept with one's dotfiles.
                replace_file(self.path.resolve(), (self._rendered() or "{}\n").encode(errors="backslashreplace"))
            else:
                self.path.unlink()
        except OSError as error:
            raise StorageError(f"Cannot write {self.path}: {error.strerror}. Check its permissions.") from error

    def _rendered(self) -> str:
        if not self.content:
            return ""
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        text = json.dumps(self.content, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "" if self._text.endswith("}") else "\n"
        return text.replace("\n", "\r\n") if "\r\n" in self._text else text

    def _refuse(self, cause: str) -> NoReturn:
        raise ConfigError(f"Nothing was changed. Fix {self.path} first: {cause}.")


@dataclass(frozen=True)
class Setup:
    """What Claude Code is to use. A key is never part of it: these files are often committed."""

    folder: Path
    server: str | None
    agent: str
    local: bool

    @property
    def place(self) -> list[str]:
        return ["--server", self.server] if self.server else ["--workspace", str(self.folder)]

    @property
    def mcp_server(self) -> Json:
        arguments = [*_RUN_LEGAJO, *self.place, "mcp", "--agent", self.agent]
        if any("${" in argument for argument in [sys.executable, *arguments]):
            raise InvalidInput("Claude Code reads ${ in a path as a variable. Use a folder without it in its name.")
        return {"type": "stdio", "command": sys.executable, "args": arguments}

    @property
    def hook(self) -> Json:
        arguments = [*_RUN_HOOK, *self.place, f"--agent={self.agent}"]
        if sys.platform == "win32":
            # The shell may be Git Bash or PowerShell, and no quoting suits both. Given `args`, none is used.
            return {"type": "command", "command": sys.executable, "args": arguments}
        return {"type": "command", "command": shlex.join([sys.executable, *arguments])}


def plan(project: Path, setup: Setup | None) -> list[SettingsFile]:
    """The files that must change to install `setup`, or with None to undo it. Nothing is written yet."""
    if not project.is_dir():
        raise InvalidInput(f"{project} is not a folder. Give --project the one that Claude Code is started in.")
    servers = SettingsFile(project / ".mcp.json")
    shared, local = (SettingsFile(project / ".claude" / name) for name in ("settings.json", "settings.local.json"))
    _set_server(servers, setup.mcp_server if setup else None)
    # Hooks in both files would run twice.
    _set_hooks(shared, setup.hook if setup and not setup.local else None)
    _set_hooks(local, setup.hook if setup and setup.local else None)
    return [file for file in (servers, shared, local) if file.changed]


def _set_server(file: SettingsFile, server: Json | None) -> None:
    servers = dict(file.part(file.content, "mcpServers", dict))
    present = file.part(servers, SERVER_NAME, dict)
    if present and file.part(present, "args", list)[: len(_RUN_LEGAJO)] != _RUN_LEGAJO:
        notify(f'{file.path} has a server "{SERVER_NAME}" that this command did not add. It was left as it is.')
    elif server or present:
        _put(servers, SERVER_NAME, server and present | server)
        _put(file.content, "mcpServers", servers)


def _set_hooks(file: SettingsFile, hook: Json | None) -> None:
    events = file.part(file.content, "hooks", dict)
    for event in HOOKS:
        groups = file.part(events, event, list)
        wanted = _with_hook(groups, hook)
        if wanted != groups:
            _put(events, event, wanted)
            _put(file.content, "hooks", events)


def _with_hook(groups: list[Any], hook: Json | None) -> list[Any]:
    """Ours is updated where it stands, so that a matcher or a timeout that the user gave it stays."""
    kept, placed = [], False
    for group in groups:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(hooks, list) or not any(map(_is_ours, hooks)):
            kept.append(group)
        elif hook:
            kept.append(group | {"hooks": [each | hook if _is_ours(each) else each for each in hooks]})
            placed = True
        elif others := [each for each in hooks if not _is_ours(each)]:
            kept.append(group | {"hooks": others})
    return [*kept, {"hooks": [hook | {"timeout": HOOK_SECONDS}]}] if hook and not placed else kept


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and _RUN_HOOK[-1] in f"{hook.get('command')} {hook.get('args')}"


def _put(parent: Json, name: str, value: object) -> None:
    if value:
        parent[name] = value
    else:
        parent.pop(name, None)


if __name__ == "__main__":
    main()
