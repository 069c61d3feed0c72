"""Measuring search on labelled queries."""

from legajo.operations.core import Operations


class EvaluationOperations(Operations):
    pass
