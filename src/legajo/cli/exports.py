"""`legajo export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from legajo.cli.backups import summary
from legajo.cli.common import AsJson, Seen, show, workspace
from legajo.errors import InvalidInput

commands = typer.Typer()


class Exported(StrEnum):
    records = "records"
    skills = "skills"


ExportAs = Annotated[Exported, typer.Option("--as", case_sensitive=False, help="skills: playbooks as SKILL.md.")]


@commands.command()
def export(
    ctx: typer.Context,
    path: Annotated[Path, typer.Argument(help="A new folder, or a file that ends in .zip.")],
    kind: ExportAs = Exported.records,
    department: Seen = None,
    as_json: AsJson = False,
) -> None:
    """Write the records as JSON Lines and markdown, or the playbooks as skills.

    legajo export acme-export

    legajo export .claude/skills --as skills
    """
    if kind is Exported.skills:
        files = workspace(ctx).export_skills(path, department=department)
        show(files, as_json, f"Skills written to {path}: {len(files):,}.")
        return
    if not ctx.obj.server:
        done = workspace(ctx).export(path, department=department)
        show(done, as_json, summary("Exported to", done))
        return
    from legajo.files import replace_file
    from legajo.upkeep.place import refuse_to_overwrite, writing_to

    if path.suffix.lower() != ".zip":
        raise InvalidInput("An export from a server is one file. Give a name that ends in .zip.")
    refuse_to_overwrite(path)
    archive = workspace(ctx).export_archive(department=department)
    with writing_to(path):
        replace_file(path, archive)
    show({"target": str(path)}, as_json, f"Exported to {path}.")
