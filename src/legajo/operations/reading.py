"""Reading documents whole or in part."""

from legajo.operations.core import Operations


class ReadingOperations(Operations):
    pass
