"""The brief for a task."""

from legajo.operations.core import Operations


class BriefOperations(Operations):
    pass
