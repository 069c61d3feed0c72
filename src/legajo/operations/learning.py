"""Consolidation, and a person's say over what was learned."""

from legajo.operations.core import Operations


class LearningOperations(Operations):
    pass
