"""Adding the MCP server and the hooks to a project's settings, and leaving the rest as it was."""

import copy
import difflib
import json
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from legajo.core.files import replace_file
from legajo.errors import ConfigError, InvalidInput, StorageError, notify
from legajo.integrations.claude_code import HOOKS, SERVER_NAME, Json

Container = TypeVar("Container", dict[str, Any], list[Any])

HOOK_SECONDS = 30
# With -P, a file or folder of the project that is named like a module is not imported in its place.
_RUN_LEGAJO = ["-P", "-m", "legajo"]
_RUN_HOOK = ["-P", "-m", "legajo.integrations.claude_code"]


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
