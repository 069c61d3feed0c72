"""Alembic's entry point. `schema.migrate` passes the connection, inside its own transaction."""

from typing import Literal

from alembic import context

from legajo.storage.migrations import VERSION_TABLE
from legajo.storage.tables import Moment, metadata


def _render(kind: str, item: object, _: object) -> str | Literal[False]:
    """A migration imports nothing of Legajo, which will have changed by the time that it runs."""
    return "sa.DateTime()" if kind == "type" and isinstance(item, Moment) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
    render_item=_render,
)
context.run_migrations()
