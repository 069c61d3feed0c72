"""Commands that make a workspace, fill its bases, search it and measure the search."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from legajo.cli.output import AsJson, AsOf, Limit, Seen, progress_bars, show, workspace
from legajo.core.text import fold, one_line, shorten
from legajo.errors import notify

if TYPE_CHECKING:
    from legajo.search.feed import Hit


commands = typer.Typer()
base_commands = typer.Typer(name="base", help="List, describe and remove bases.", no_args_is_help=True)
commands.add_typer(base_commands)

Owner = Annotated[str | None, typer.Option("--department", "-d", help="Whose the base is. By default, everyone's.")]
Description = Annotated[str | None, typer.Option(help="What it holds. A model reads this to choose a base.")]
Country = Annotated[str | None, typer.Option(help="Whose laws it holds, by code or name: EC, Ecuador.")]
PRINTED_CHARS = 500
_FIRST_SETTINGS = '# Every key is optional: see docs/settings.md.\nlanguages = ["es", "en"]\n'


@commands.command()
def init(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Make a workspace in this folder."""
    root = workspace(ctx, create=True).path
    if not (root / "legajo.toml").exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / "legajo.toml").write_text(_FIRST_SETTINGS)
    show({"path": root}, as_json, f"The workspace is {root}. Next: legajo add BASE FOLDER")


@commands.command()
def add(
    ctx: typer.Context,
    base: str,
    paths: list[Path],
    department: Owner = None,
    description: Description = None,
    country: Country = None,
    as_json: AsJson = False,
) -> None:
    """Index files or folders into a base, which stays in sync with them."""
    with progress_bars() as progress:
        ws = workspace(ctx, create=True)
        report = ws.add(
            base, *paths, department=department, description=description, country=country, progress=progress
        )
    show(report, as_json, str(report))
    if report.unfinished:
        raise typer.Exit(1)


@commands.command()
def sync(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Bring the index up to date, and embed all that is pending."""
    with progress_bars() as progress:
        report = workspace(ctx).sync() if ctx.obj.server else workspace(ctx)._sync(progress)
    show(report, as_json, str(report))
    if report.unfinished:
        raise typer.Exit(1)


@commands.command()
def search(
    ctx: typer.Context,
    query: str,
    base: Annotated[list[str] | None, typer.Option("--base", "-b", help="Only this base. Repeatable.")] = None,
    layer: Annotated[list[str] | None, typer.Option(help="Only events, notes, documents… Repeatable.")] = None,
    department: Seen = None,
    limit: Limit = 5,
    threshold: Annotated[float | None, typer.Option("--threshold", "-t", min=0, max=1, help="Least relevance.")] = None,
    mode: Literal["keyword", "semantic", "hybrid"] | None = None,
    rerank: bool | None = None,
    graph: bool | None = None,
    since: Annotated[str | None, typer.Option(help="Only what is dated this day or later.")] = None,
    until: Annotated[str | None, typer.Option(help="Only what is dated this day or earlier.")] = None,
    as_of: AsOf = None,
    event_type: Annotated[list[str] | None, typer.Option("--type", help="Only events of this type.")] = None,
    min_significance: int = 0,
    where: Annotated[list[str] | None, typer.Option(help="Only documents with this metadata: status=in_force")] = None,
    as_json: AsJson = False,
) -> None:
    """Search the four layers and the bases."""
    if any("=" not in pair for pair in where or ()):
        raise typer.BadParameter("Write it as key=value.", param_hint="--where")
    result = workspace(ctx).find(
        query,
        bases=base,
        layers=layer,
        department=department,
        limit=limit,
        threshold=threshold,
        mode=mode,
        rerank=rerank,
        graph=graph,
        since=since,
        until=until,
        as_of=as_of,
        event_type=event_type,
        min_significance=min_significance,
        metadata=dict(pair.split("=", 1) for pair in where or ()),
    )
    for notice in result.notices:
        notify(notice)
    nothing = "Nothing found."
    if result.nearest:
        nothing += f" This is the nearest passage, which may not answer it:\n\n{hit_text(result.nearest, query)}"
    show(result.hits, as_json, "\n\n".join(hit_text(hit, query) for hit in result.hits) or nothing)


def _stretch(text: str, query: str) -> str:
    """Return as much of a passage as is printed, from the line with most of the query if that would be cut off."""
    words, lines = set(fold(query).split()), text.splitlines() or [""]
    best = max(range(len(lines)), key=lambda number: sum(len(word) for word in words if word in fold(lines[number])))
    if best == 0 or len(one_line(" ".join(lines[: best + 1]))) <= PRINTED_CHARS:
        return shorten(one_line(text), PRINTED_CHARS)
    return "… " + shorten(one_line(" ".join(lines[best:])), PRINTED_CHARS)


def hit_text(hit: "Hit", query: str) -> str:
    where = f", page {hit.page}" if hit.page else f", line {hit.line}" if hit.line else ""
    dated = f", {hit.at:%Y-%m-%d}" if hit.at and not hit.base else ""
    dated += f", {held}" if (held := hit.dates_held()) else ""
    details = [hit.heading, _stretch(hit.text, query), hit.via and f"Reached through {hit.via}"]
    if recognised := hit.metadata.get("ocr"):
        details.append(f"Read by OCR, which can mistake a letter or a digit: {recognised}")
    body = (textwrap.fill(line, 110, initial_indent="      ", subsequent_indent="      ") for line in details if line)
    return "\n".join([f"{hit.relevance:.2f}  {hit.ref}{where}{dated}", *body])


@base_commands.command("list")
def list_bases(ctx: typer.Context, department: Seen = None, as_json: AsJson = False) -> None:
    """List the bases."""
    bases = workspace(ctx).list_bases(department=department)
    lines = [
        f"{base.name}  [{base.department or 'everyone'}]  {base.documents} documents, {base.failed} failed  "
        + (f"({base.country.upper()})  " if base.country else "")
        + base.description
        for base in bases
    ]
    show(bases, as_json, "\n".join(lines) or "No bases. Make one with: legajo add BASE FOLDER")


@base_commands.command("show")
def show_base(ctx: typer.Context, base: str, limit: Limit = 1000, as_json: AsJson = False) -> None:
    """List a base's documents."""
    documents = workspace(ctx).list_documents(base, limit=limit)
    lines = [f"{each.ref}  {f'FAILED: {each.error}' if each.error else each.title}" for each in documents]
    show(documents, as_json, "\n".join(lines) or "No documents.")


@base_commands.command("set")
def set_base(
    ctx: typer.Context, base: str, department: Owner = None, description: Description = None, country: Country = None
) -> None:
    """Create a base, or change its department, description or country."""
    workspace(ctx, create=True).save_base(base, department=department, description=description, country=country)


@base_commands.command("remove")
def remove_base(ctx: typer.Context, base: str, yes: Annotated[bool, typer.Option("--yes")] = False) -> None:
    """Delete a base with its added texts and uploads. Files on disk are left alone."""
    if yes or typer.confirm(f"Delete the base {base}?", abort=True):
        workspace(ctx).remove_base(base)


@commands.command("eval")
def evaluate(
    ctx: typer.Context,
    folder: Annotated[Path, typer.Argument(help="With corpus.jsonl, queries.jsonl and qrels.tsv.")],
    mode: Annotated[Literal["keyword", "semantic", "hybrid"] | None, typer.Option(help="Only this mode.")] = None,
    rerank: Annotated[bool, typer.Option(help="Whether that mode is reranked.")] = True,
    queries: Annotated[int | None, typer.Option(help="Use a sample of this many queries.")] = None,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Fit relevance to this set, and keep the fit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure each search mode on a labelled set in the BEIR layout."""
    from dataclasses import replace
    from tempfile import TemporaryDirectory

    from legajo.operations.services import is_workspace

    if not calibrate and not is_workspace(ctx.obj.folder):
        ctx.obj = replace(ctx.obj, folder=Path(ctx.with_resource(TemporaryDirectory())))
    modes = [(mode, rerank)] if mode else None
    with progress_bars() as progress:
        ws = workspace(ctx, create=True)
        evaluation = ws.evaluate(folder, modes=modes, queries=queries, calibrate=calibrate, progress=progress)
    show(evaluation, as_json, str(evaluation))
