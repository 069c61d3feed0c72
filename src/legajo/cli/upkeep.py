"""The commands that keep a workspace whole."""

import typer

from legajo.cli import backups, doctor, exports, forget, note_files  # noqa: F401 - note_files adds to `legajo note`

commands = typer.Typer()
for module in (forget, doctor, backups, exports):
    commands.add_typer(module.commands)
