"""The command line. Its modules import the rest of Legajo only inside a command, so that `--help` is instant."""

from legajo.cli.app import main

__all__ = ["main"]
