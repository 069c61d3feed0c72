"""Bringing a team's history in."""

from legajo.operations.core import Operations


class ImportOperations(Operations):
    pass
