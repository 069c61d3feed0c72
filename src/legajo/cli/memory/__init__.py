"""Commands on the four layers and their history."""

import typer

from legajo.cli.memory import decisions, events, history, lessons, notes, playbooks

commands = typer.Typer()
for module in (events, notes, playbooks, lessons, decisions, history):
    commands.add_typer(module.commands)
