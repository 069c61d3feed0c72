"""The command that measures search."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from legajo.cli.common import AsJson, progress_bars, show, workspace

commands = typer.Typer()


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
