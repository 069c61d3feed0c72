"""The tables of `legajo.db`, by area. A change here needs a migration."""

from legajo.storage.tables import core, knowledge, memory
from legajo.storage.tables.columns import metadata

__all__ = ["core", "knowledge", "memory", "metadata"]
