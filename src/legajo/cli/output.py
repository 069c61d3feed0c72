"""What the commands share: opening the workspace, their common arguments, and printing."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from legajo.core.text import decode, one_line, shorten
from legajo.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from legajo.memory.common import MemoryRecord
    from legajo.operations.journal import EventOperations
    from legajo.workspace import Workspace


AsOf = Annotated[str | None, typer.Option(metavar="DATE", help="Use the memories that held on this day.")]
About = Annotated[str | None, typer.Option(help="The client, or other subject, that it is about.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Department = Annotated[str, typer.Option("--department", "-d", help="Whose it is. By default, everyone's.")]
Seen = Annotated[str | None, typer.Option("--department", "-d", help="Only what this department sees.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, help="How many at most.")]
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

LINE_CHARS = 160


@dataclass(frozen=True)
class Target:
    """What the global options point at."""

    folder: Path
    server: str | None
    key: str | None


def workspace(ctx: typer.Context, *, create: bool = False) -> "Workspace":
    """The workspace, or a client of the server. Only a command that writes makes a new one."""
    target: Target = ctx.obj
    if target.server:
        from legajo.client import Client

        return ctx.with_resource(Client(target.server, target.key))
    from legajo.operations.services import is_workspace
    from legajo.workspace import Workspace

    if not create and not is_workspace(target.folder):
        raise NotFound(f"There is no workspace in {target.folder.resolve()}. Run `legajo init`, or name one with -C.")
    return ctx.with_resource(Workspace(target.folder))


def event_log(ctx: typer.Context) -> "EventOperations":
    """The operations on events without the rest, which scripts and hooks should not have to wait for."""
    if ctx.obj.server:
        return workspace(ctx).memory
    from legajo.core.access import folder_owner
    from legajo.core.dates import system_clock
    from legajo.operations.journal import EventOperations
    from legajo.operations.services import Services

    return EventOperations(ctx.with_resource(closing(Services(ctx.obj.folder.resolve(), system_clock))), folder_owner())


def say(text: str, *, err: bool = False, nl: bool = True) -> None:
    """Stored text cannot move the cursor or retitle the terminal."""
    typer.echo(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), err=err, nl=nl)


def show(result: object, as_json: bool, text: str) -> None:
    if as_json:
        from pydantic_core import to_jsonable_python

        typer.echo(json.dumps(to_jsonable_python(result), ensure_ascii=False, indent=2))
    else:
        say(text)


def read_text(file: Path) -> str:
    """A file's text, or standard input's for `-`."""
    try:
        return decode(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check the path.") from error


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """A bar for each stage on a terminal, and a line at each tenth of a long one in a log."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        stages: dict[str, TaskID] = {}
        tenths: set[tuple[str, int]] = set()

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(stage)
            bars.update(stages[stage], completed=done, total=total)
            if not console.is_terminal and total > 500 and (stage, done * 10 // total) not in tenths:
                tenths.add((stage, done * 10 // total))
                say(f"{stage}: {done:,} of {total:,}", err=True)

        yield advance


IdOrRef = Annotated[str, typer.Argument(metavar="ID", help="Its number, or its ref.")]
Offset = Annotated[int, typer.Option(help="Skip this many.")]
Supersedes = Annotated[str | None, typer.Option(metavar="REF", help="The older memory that this one replaces.")]
ValidFrom = Annotated[str | None, typer.Option(metavar="DATE", help="The first day on which it holds.")]
ValidUntil = Annotated[str | None, typer.Option(metavar="DATE", help="The last day on which it holds.")]
IfVersion = Annotated[int | None, typer.Option(metavar="N", help="Refuse if it is no longer at this version.")]


def id_of(kind: str, given: str) -> int:
    """`12` or `event:12`."""
    if match := re.fullmatch(rf"(?:{kind}:|#)?(\d{{1,12}})", given.strip().lower()):
        return int(match[1])
    raise typer.BadParameter(f"Write it as 12 or {kind}:12.", param_hint="ID")


def typed_or_piped(text: str) -> str:
    return read_text(Path("-")) if text == "-" else text


def line(text: str) -> str:
    return shorten(one_line(text), LINE_CHARS)


def owner(memory: "MemoryRecord") -> str:
    return f"[{memory.department or 'everyone'}]"


def card(memory: "MemoryRecord", fields: Mapping[str, str | Sequence[str] | None]) -> str:
    """A memory in full: a line for each field that has a value, and one for each item of a list."""
    lifetime = {
        "Superseded by": memory.superseded_by,
        "Valid from": memory.valid_from and f"{memory.valid_from:%Y-%m-%d %H:%M} UTC",
        "Valid until": memory.valid_until and f"{memory.valid_until:%Y-%m-%d %H:%M} UTC",
    }
    lines = [f"{memory.ref}  {owner(memory)}  by {memory.author}, {memory.created_at:%Y-%m-%d}"]
    lines[0] += f", version {memory['version']}" if "version" in memory else ""
    for label, value in {**fields, **lifetime}.items():
        if value and isinstance(value, str):
            lines.append(f"{label}: {value}")
        elif value:
            lines += [f"{label}:", *(f"    {item}" for item in value)]
    return "\n".join(lines)
