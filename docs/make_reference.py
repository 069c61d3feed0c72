"""Writes cli.md and python-api.md from the code: python docs/make_reference.py"""

import ast
import dataclasses
import inspect
import types
import typing
from itertools import pairwise
from pathlib import Path

import typer
from pydantic import BaseModel

from legajo.agent.toolset import Toolset
from legajo.cli import app
from legajo.operations.agents import Agent, Conversation
from legajo.operations.tasks import Task
from legajo.search.feed import Hit, Hits
from legajo.workspace import Memory, Workspace

CLI_OPENING = """# Command line

`legajo [-C WORKSPACE] [--server URL] [--key KEY] COMMAND`. The workspace is the current folder unless `-C` names
another. `legajo COMMAND --help` explains each option.

The exit code is 0 on success (a search with no hits too), 1 on a refusal or a failed check, and 2 on wrong usage.

| command | does | options |
|---|---|---|
"""
API_OPENING = """# Python API

`legajo` exports `Workspace`, `Client`, `AsyncWorkspace`, `AsyncClient`, `Caller`, `Finding`, `HouseRule`, `Verdict`
and `LegajoError`.

- `Workspace(path, *, caller=None, clock=…)` opens a folder, creating it if need be. It is a context manager, and safe
  to share between threads.
- `Client(url, key)` has the same methods, run on a [server](server.md).
- `AsyncWorkspace` and `AsyncClient` take the same arguments, and their methods are [awaited](integrations.md#async).
- `Caller(name, role="admin", departments=None, bases=None)` limits what a workspace may see and change.
- [Results](#results) are typed, read-only records that also answer `record["field"]`.
- Every error is a `LegajoError`. Its kinds are in `legajo.errors`: `InvalidInput` (with `LimitExceeded` and
  `UnreadableDocument`), `NotFound`, `Forbidden`, `Conflict`, `ConfigError`, `StorageError` and `ModelError`. What is
  worth knowing but no error, such as a masked secret, is a `LegajoWarning`.
- The objects below come from these calls. The modules that define them are [private](architecture.md#what-is-public).
"""
SHARED_ARGUMENTS = {
    "department": "In a write, whose the record is (empty for everyone's). A read keeps what that department sees",
    "about": "The client or end user whom a task or a memory concerns. It ranks, and grants no access",
    "since, until, at, as_of, valid_…": "A `date`, a `datetime`, or text such as `2027-03-01` or `2027-03-01T09:30`",
    "layers": "Any of `events`, `notes`, `playbooks`, `lessons`, `decisions` and `documents`, or `memory` for the five",
    "sources": 'A dict from the number of each marker to its text: `{1: "…"}` for `[1]`',
    "limit": "The most items to return",
    "offset": "How many items to skip, to reach a later page",
    "expected_version": "The `version` that you read. If the record has changed since, the call raises `Conflict`",
    "dry_run": "Report what would be done, and change nothing",
    "progress": "A function that long work calls with its stage, how much is done and how much there is",
    "…_id": "The `id` of that record: 12 for `event:12`",
}
OWNERS = {
    "ws": Workspace,
    "ws.memory": Memory,
    "ws.task(…)": Task,
    "ws.agent(…)": Agent,
    "ws.agent(…).chat()": Conversation,
    "ws.agent(…).tools()": Toolset,
}


def cell(text):
    return " ".join((text or "").split()).replace("|", r"\|")


def summary(text):
    return cell((text or "").partition("\n\n")[0])


def option_name(option):
    opposites = [name for name in option.secondary_opts if not name.startswith("--no-")]
    return " or ".join(f"`{name}`" for name in (max(option.opts, key=len), *opposites))


def command_rows(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from command_rows(command, (*path, name))
        elif not command.hidden:
            arguments = [each for each in command.params if each.param_type_name == "argument"]
            words = [each.name.upper() if each.required else f"[{each.name.upper()}]" for each in arguments]
            options = [option_name(each) for each in command.params if each not in arguments]
            yield f"| `{' '.join((*path, name, *words))}` | {summary(command.help)} | {' '.join(options)} |\n"


def members(owner):
    """Yield the public methods and properties with their names: by area, in the order in which they are written."""
    seen = set()
    for group in owner.__mro__:
        for name, member in vars(group).items():
            is_public = not name.startswith("_") and (isinstance(member, property) or inspect.isfunction(member))
            if is_public and name not in seen:
                seen.add(name)
                yield name, member


def result_of(member):
    return inspect.signature(member.fget if isinstance(member, property) else member).return_annotation


def is_record(kind):
    is_ours = inspect.isclass(kind) and kind.__module__.startswith("legajo")
    return is_ours and (issubclass(kind, BaseModel) or dataclasses.is_dataclass(kind))


def type_name(kind):
    """Return a type as a reader would write it, with a link for each record."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if is_record(kind):
        return f"[{kind.__name__}](#{kind.__name__.lower()})"
    if kind is Hits:
        return type_name(list[Hit])
    if origin is typing.Annotated:
        return type_name(arguments[0])
    if origin is typing.Literal:
        return " or ".join(f"`{value}`" for value in arguments)
    if origin in (typing.Union, types.UnionType):
        return " or ".join(map(type_name, arguments))
    if origin is dict:
        return f"dict of {type_name(arguments[1])}"
    if origin:
        return f"{origin.__name__} of {type_name(arguments[0])}"
    return "None" if kind in (None, types.NoneType) else getattr(kind, "__name__", kind)


def fields(record):
    """Return the type of each field and property."""
    if issubclass(record, BaseModel):
        record.model_rebuild()
        found = {name: field.annotation for name, field in record.model_fields.items()}
    else:
        found = {field.name: field.type for field in dataclasses.fields(record)}
    for name, member in members(record):
        if isinstance(member, property) and not hasattr(BaseModel, name):
            found[name] = result_of(member)
    return found


def field_notes(record):
    """Return the docstring under each field. Python does not keep those, so they are read from the source."""
    notes = {name: member.__doc__ for name, member in members(record) if isinstance(member, property)}
    for group in filter(is_record, reversed(record.__mro__)):
        for field, after in pairwise(ast.parse(inspect.getsource(group)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                notes[field.target.id] = after.value.value
    return notes


def records_in(kinds):
    """Return every record that can be reached from these types, by name."""
    waiting, found = list(kinds), set()
    while waiting:
        kind = waiting.pop()
        waiting += typing.get_args(kind)
        if is_record(kind) and kind not in found:
            found.add(kind)
            waiting += fields(kind).values()
    return sorted(found, key=lambda record: (record.__name__, record.__module__))


def method_row(name, member):
    if not isinstance(member, property):
        parameters = list(inspect.signature(member).parameters.values())[1:]
        name += str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
    return f"| `{name}` | {cell(member.__doc__)} | {type_name(result_of(member))} |\n"


def record_section(record):
    notes = field_notes(record)
    rows = [f"| `{name}` | {type_name(kind)} | {cell(notes.get(name))} |\n" for name, kind in fields(record).items()]
    opening = f"{cell(record.__doc__)}\n\n" if record.__doc__ else ""
    return f"\n### {record.__name__}\n\n{opening}| field | type | note |\n|---|---|---|\n" + "".join(rows)


def pages():
    api = API_OPENING + "\n## Arguments that mean the same everywhere\n\n| argument | means |\n|---|---|\n"
    api += "".join(f"| `{name}` | {meaning} |\n" for name, meaning in SHARED_ARGUMENTS.items())
    for title, owner in OWNERS.items():
        api += f"\n## `{title}`\n\n| member | does | returns |\n|---|---|---|\n"
        api += "".join(method_row(name, member) for name, member in members(owner))
    results = [result_of(member) for owner in OWNERS.values() for _, member in members(owner)]
    api += "\n## Results\n" + "".join(map(record_section, records_in(results)))
    return {"cli.md": CLI_OPENING + "".join(command_rows(typer.main.get_command(app))), "python-api.md": api}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, encoding="utf-8")
