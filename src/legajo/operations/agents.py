"""Agents' profiles, tools and conversations."""

from legajo.operations.core import Operations


class AgentOperations(Operations):
    pass
