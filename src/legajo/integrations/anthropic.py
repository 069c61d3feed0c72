"""An agent's tools for Anthropic's Messages API, and its memory tool backed by notes.

A folder of notes is a department, so the model's folders are spelled in the file's name: in the department `legal`,
`/memories/clients/acme.xml` is the note `legal/clients~acme.xml.md`.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from anyio import to_thread
from pydantic import BaseModel, ValidationError

from legajo.agent.tools import Tool
from legajo.agent.toolset import Toolset
from legajo.config import describe_invalid
from legajo.core.access import department_name
from legajo.core.text import normalise, shorten
from legajo.errors import Conflict, InvalidInput, LegajoError, NotFound, collecting, needing
from legajo.memory.notes import Note, note_name
from legajo.workspace import Workspace

with needing("anthropic"):
    from anthropic.lib.tools import BetaAsyncBuiltinFunctionTool, BetaBuiltinFunctionTool
    from anthropic.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool
    from anthropic.types import beta

__all__ = [
    "AsyncMemoryTool",
    "MemoryTool",
    "adispatch",
    "async_runner_tools",
    "definitions",
    "dispatch",
    "runner_tools",
]

ROOT = "/memories"
_SEPARATOR = "~"
_ADDED_SUFFIX = re.compile(r"(?i)(\.(?!(?:md|txt)\.md$)[a-z]{2,5})\.md$")

MAX_VIEW_CHARS = 24_000
_COMMANDS: dict[str, type[BaseModel]] = {
    "view": beta.BetaMemoryTool20250818ViewCommand,
    "create": beta.BetaMemoryTool20250818CreateCommand,
    "str_replace": beta.BetaMemoryTool20250818StrReplaceCommand,
    "insert": beta.BetaMemoryTool20250818InsertCommand,
    "delete": beta.BetaMemoryTool20250818DeleteCommand,
    "rename": beta.BetaMemoryTool20250818RenameCommand,
}


def definitions(tools: Toolset) -> list[Any]:
    """The `tools` argument of a request."""
    return [_definition(tool) for tool in tools]


def dispatch(tools: Toolset, content: Iterable[Any]) -> list[Any]:
    """Run the `tool_use` blocks of a message's `content`, and return the content of the next user message.

    They may be the SDK's objects or plain dicts. A call that fails is answered with its error, worded for the model.
    """
    results = []
    for each in content:
        block = each if isinstance(each, Mapping) else each.model_dump()
        if block["type"] == "tool_use":
            reply = tools.call(block["name"], block["input"])
            results.append(
                {"type": "tool_result", "tool_use_id": block["id"], "content": str(reply), "is_error": reply.is_error}
            )
    return results


async def adispatch(tools: Toolset, content: Iterable[Any]) -> list[Any]:
    """`dispatch`, in a worker thread."""
    return await to_thread.run_sync(dispatch, tools, content)


def runner_tools(tools: Toolset) -> list[BetaBuiltinFunctionTool]:
    """Return the tools for `Anthropic().beta.messages.tool_runner`."""
    return [_Runnable(tool) for tool in tools]


def async_runner_tools(tools: Toolset) -> list[BetaAsyncBuiltinFunctionTool]:
    """Return the tools for `AsyncAnthropic().beta.messages.tool_runner`."""
    return [InThread(tool) for tool in runner_tools(tools)]


class _Runnable(BetaBuiltinFunctionTool):
    def __init__(self, tool: Tool) -> None:
        self._tool = tool

    def to_dict(self) -> Any:
        return _definition(self._tool)

    def call(self, input: Any) -> str:
        reply = self._tool.run(input)
        if reply.is_error:
            raise ToolError(str(reply))
        return str(reply)


class InThread(BetaAsyncBuiltinFunctionTool):
    def __init__(self, tool: BetaBuiltinFunctionTool) -> None:
        self._tool = tool

    def to_dict(self) -> Any:
        return self._tool.to_dict()

    async def call(self, input: object) -> Any:
        return await to_thread.run_sync(self._tool.call, input)


def _definition(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.schema}


def parts_of(path: str) -> list[str]:
    parts = [part for part in path.split("/") if part]
    if parts[:1] != [ROOT[1:]] or not path.startswith("/"):
        raise InvalidInput(f"The path must be {ROOT} or be inside it, as {ROOT}/clients.md is.")
    if any(part.startswith(".") or _SEPARATOR in part or "\\" in part for part in parts):
        raise InvalidInput(f"No part of a path may start with a dot, or have {_SEPARATOR} or \\ in it.")
    return parts[1:]


def name_of(path: str, department: str) -> str:
    if not (parts := parts_of(path)):
        raise InvalidInput(f"{ROOT} is the whole memory. Name a file inside it.")
    file = _SEPARATOR.join(parts)
    return note_name(f"{department}/{file}" if department else file)


def path_of(name: str) -> str:
    file = name.rpartition("/")[2]
    return f"{ROOT}/" + _ADDED_SUFFIX.sub(r"\1", file).replace(_SEPARATOR, "/")


def folder_of(path: str) -> str:
    """What the paths of the files inside `path` start with."""
    return "/".join([ROOT, *parts_of(path), ""])


class MemoryTool(BetaAbstractMemoryTool):
    """`/memories` is the notes of `department`. Each edit is a version, and none overwrites an edit made meanwhile."""

    def __init__(self, workspace: Workspace, *, department: str = "") -> None:
        super().__init__()
        self._memory = workspace.memory
        self._department = department_name(department)

    def call(self, input: object) -> str:
        """Run a `tool_use` block's input. A `ToolError` has the message for the model."""
        try:
            with collecting() as notices:
                reply = self.execute(_command(input))
        except LegajoError as error:
            raise ToolError(str(error)) from error
        return "\n".join([str(reply), *notices])

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        if not parts_of(command.path):
            return _listing(ROOT, self._inside(ROOT))
        if note := self._file(command.path):
            return _numbered(note.content, command.view_range)
        return _listing(command.path, self._folder(command.path))

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        if note := self._file(command.path):
            return self._rewrite(note, command.file_text)
        self._memory.write_semantic(name_of(command.path, self._department), command.file_text, expected_version=0)
        return f"Created {command.path}."

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        note, old = self._existing(command.path), normalise(command.old_str)
        if not old or old not in note.content:
            raise InvalidInput(f"old_str is not in {command.path}. View the file, and copy the text exactly.")
        if (count := note.content.count(old)) > 1:
            raise InvalidInput(f"old_str is in {command.path} {count} times. Add the text around the one to replace.")
        return self._rewrite(note, note.content.replace(old, command.new_str))

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        note = self._existing(command.path)
        lines = _lines(note.content)
        if not 0 <= command.insert_line <= len(lines):
            raise InvalidInput(f"insert_line must be from 0, the top, to {len(lines)}.")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        return self._rewrite(note, "\n".join(lines) + "\n")

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        file = self._file(command.path)
        for note in [file] if file else self._folder(command.path):
            self._memory.delete_note(note.name, expected_version=note.version)
        return f"Deleted {command.path}."

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        if file := self._file(command.old_path):
            moves = [(file, self._unused(command.new_path))]
        else:
            old, new = folder_of(command.old_path), folder_of(command.new_path)
            moves = [(note, self._unused(new + path_of(note.name)[len(old) :])) for note in self._folder(old)]
        for note, name in moves:
            self._memory.write_semantic(name, note.content, expected_version=0)
            self._memory.delete_note(note.name, expected_version=note.version)
        return f"Renamed {command.old_path} to {command.new_path}."

    def _file(self, path: str) -> Note | None:
        try:
            return self._memory.read_note(name_of(path, self._department))
        except NotFound:
            return None

    def _existing(self, path: str) -> Note:
        if note := self._file(path):
            return note
        raise _missing(path)

    def _unused(self, path: str) -> str:
        if self._file(path):
            raise Conflict(f"{path} already exists. Edit it with str_replace or insert, or use another name.")
        return name_of(path, self._department)

    def _inside(self, path: str) -> list[Note]:
        folder = folder_of(path).lower()
        own = (note for note in self._memory.list_notes(self._department) if note.department == self._department)
        return [note for note in own if path_of(note.name).lower().startswith(folder)]

    def _folder(self, path: str) -> list[Note]:
        if notes := self._inside(path):
            return notes
        raise _missing(path)

    def _rewrite(self, note: Note, content: str) -> str:
        self._memory.write_semantic(note.name, content, expected_version=note.version)
        return f"Edited {path_of(note.name)}."


class AsyncMemoryTool(InThread):
    """`MemoryTool`, for `AsyncAnthropic`."""

    def __init__(self, workspace: Workspace, *, department: str = "") -> None:
        super().__init__(MemoryTool(workspace, department=department))


def _command(given: object) -> Any:
    """The SDK hands a command over unchecked."""
    if not isinstance(given, dict) or str(given.get("command")) not in _COMMANDS:
        raise InvalidInput(f"The command must be one of: {', '.join(_COMMANDS)}.")
    if given["command"] == "str_replace" and given.get("new_str") is None:
        given = given | {"new_str": ""}  # the tool's way to delete a passage, which the SDK's type lacks
    try:
        return _COMMANDS[given["command"]].model_validate(given)
    except ValidationError as error:
        raise InvalidInput(describe_invalid(error)) from None


def _missing(path: str) -> NotFound:
    return NotFound(f"{path} does not exist. View {ROOT} to see what does.")


def _lines(content: str) -> list[str]:
    return content.removesuffix("\n").split("\n") if content else []


def _listing(path: str, notes: list[Note]) -> str:
    files = "\n".join(f"{len(note.content)}\t{path_of(note.name)}" for note in notes)
    return shorten(f"Files in {path}, after their sizes in characters:\n{files or '(none)'}", MAX_VIEW_CHARS)


def _numbered(content: str, view_range: list[int] | None) -> str:
    lines = _lines(content)
    if not lines:
        return "The file is empty."
    first, last = view_range if view_range and len(view_range) == 2 else (1, -1)
    first, last = max(first, 1), len(lines) if last == -1 else min(last, len(lines))
    if first > last:
        raise InvalidInput(f"view_range must be [first, last], within lines 1 to {len(lines)}.")
    text = "\n".join(f"{number:6}\t{lines[number - 1]}" for number in range(first, last + 1))
    if len(text) <= MAX_VIEW_CHARS:
        return text
    return f"{shorten(text, MAX_VIEW_CHARS)}\nThe file has {len(lines)} lines. See the rest with view_range."
