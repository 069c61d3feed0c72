"""Operations on the server's keys."""

from legajo.operations.core import Operations


class KeyOperations(Operations):
    pass
