"""`legajo check`."""

from pathlib import Path
from typing import Annotated

import typer

from legajo.cli.common import AsJson, Seen, read_text, show, workspace
from legajo.errors import InvalidInput

commands = typer.Typer()


@commands.command()
def check(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="A document in any format that `add` reads, or - for standard input.")],
    base: Annotated[list[str] | None, typer.Option("--base", "-b", help="Look for laws only in this base.")] = None,
    department: Seen = None,
    task: Annotated[str, typer.Option(help="What was asked for: for the judge and your own checks.")] = "",
    source: Annotated[
        list[Path] | None, typer.Option(help="The document that marker [1] stands for. Repeat it for [2], and so on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a document's legal references, quotations and figures. Exits with 1 if it is rejected."""
    ws, output = workspace(ctx), _read(file)
    if not output.strip():
        raise InvalidInput(f"There is no text to check in {file}. Check the path.")
    sources = {number: _read(path) for number, path in enumerate(source, 1)} if source else None
    verdict = ws.check(output, bases=base or None, department=department, task=task, sources=sources)
    show(verdict, as_json, str(verdict))
    if not verdict.passed:
        raise typer.Exit(1)


def _read(file: Path) -> str:
    """Plain text is taken as it is, so that a finding's offsets are those of the file."""
    from legajo.knowledge.converters import SUFFIXES, convert

    if file.suffix.lower() not in SUFFIXES - {".md", ".markdown", ".txt", ".text"}:
        return read_text(file)
    try:
        return convert(file.name, file.read_bytes()).text
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}. Check the path.") from error
