"""Checking an output."""

from legajo.operations.core import Operations


class GateOperations(Operations):
    pass
