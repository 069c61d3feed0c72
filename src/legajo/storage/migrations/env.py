"""Alembic's entry point. `schema.migrate` passes the connection, inside its own transaction."""

from alembic import context

from legajo.storage.schema import VERSION_TABLE
from legajo.storage.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
