"""Operations on tasks."""

from legajo.operations.core import Operations


class TaskOperations(Operations):
    pass
