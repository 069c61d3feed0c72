"""Keeping the workspace whole."""

from legajo.operations.core import Operations


class UpkeepOperations(Operations):
    pass
