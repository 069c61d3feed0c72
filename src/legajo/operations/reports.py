"""What the memory has done for the work."""

from legajo.operations.core import Operations


class ReportOperations(Operations):
    pass
