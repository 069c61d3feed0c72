"""Empty workspaces on a PostgreSQL server, each in a schema of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from sqlalchemy import make_url


@contextmanager
def fresh_schema(server: str) -> Iterator[str]:
    """The workspace's URL. On leaving, its connections are ended and it is dropped."""
    import psycopg

    name = f"scratch_{uuid4().hex}"
    with psycopg.connect(server) as connection:
        # Outside the schema, so that dropping one workspace does not take the extension from the others.
        connection.execute("SELECT pg_advisory_xact_lock(0)")
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        connection.execute(f"CREATE SCHEMA {name}")
    url = make_url(server).update_query_dict({"options": f"-csearch_path={name}", "application_name": name})
    try:
        yield url.render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s", [name]
            )
            connection.execute(f"DROP SCHEMA {name} CASCADE")
