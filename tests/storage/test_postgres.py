from contextlib import contextmanager
from uuid import uuid4

import pytest
from sqlalchemy import make_url

from legajo.errors import ConfigError, StorageError

psycopg = pytest.importorskip("psycopg")


@pytest.fixture
def open_at(open_workspace, monkeypatch):
    def open_(url):
        monkeypatch.setenv("LEGAJO_DATABASE", url)
        return open_workspace()

    return open_


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


@contextmanager
def own_database(server, options=""):
    """Its URL for its owner, who is no superuser, and for a superuser."""
    name = f"scratch_{uuid4().hex}"
    run(server, f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
    run(server, f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 {options}")
    url = make_url(server).set(database=name, query={})
    try:
        yield (u.render_as_string(hide_password=False) for u in (url.set(username=name, password=name), url))
    finally:
        run(server, f"DROP DATABASE {name} WITH (FORCE)")
        run(server, f"DROP ROLE {name}")


@pytest.mark.parametrize(
    "url",
    ["localhost/legajo", "mysql://u:hunter2@h/d", "postgresql://u:hunter2@h:port/d", "postgresql://u:a@hunter2@h/d"],
)
def test_a_malformed_url_is_explained_without_its_password(open_at, url):
    with pytest.raises(ConfigError, match="must look like") as raised:
        open_at(url)
    assert "hunter2" not in str(raised.value)


def test_a_wrong_password_is_explained_and_not_shown(open_at, postgres_url):
    url = make_url(postgres_url).update_query_dict({"password": "hunter2"}).set(username="nobody_here")
    with pytest.raises(StorageError, match="URL is right") as raised:
        open_at(url.render_as_string(hide_password=False))
    assert "hunter2" not in str(raised.value)


def test_a_missing_extension_is_explained_and_loses_nothing(open_at, postgres_url):
    with own_database(postgres_url) as (owner, superuser):
        ws = open_at(owner)
        ws.memory.log_event("visit", "", "The boiler was checked")
        with pytest.raises(ConfigError, match="CREATE EXTENSION vector"):
            ws.search("boiler", rerank=False)
        run(superuser, "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC")
        run(superuser, "CREATE EXTENSION vector SCHEMA extensions")
        hits = ws.search("boiler", rerank=False, threshold=0)
        assert ([hit.ref for hit in hits], hits.pending) == (["event:1"], 0)


def test_a_database_that_is_not_utf8_is_refused(open_at, postgres_url):
    latin = "ENCODING 'LATIN1' LOCALE 'C' LOCALE_PROVIDER libc"
    with own_database(postgres_url, latin) as (owner, _), pytest.raises(ConfigError, match="ENCODING 'UTF8'"):
        open_at(owner)


def test_another_program_s_tables_are_left_alone(open_at, postgres_url):
    run(postgres_url, "CREATE TABLE events (theirs text)")
    with pytest.raises(StorageError, match="schema of its own"):
        open_at(postgres_url)
    run(postgres_url, "SELECT theirs FROM events")


def test_a_connection_dropped_in_a_write_stores_nothing(open_at, postgres_url):
    ws = open_at(postgres_url)

    def write():
        with ws._services.database.write() as connection:
            connection.exec_driver_sql("INSERT INTO facts VALUES ('half', '1')")
            pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
            run(postgres_url, f"SELECT pg_terminate_backend({pid}, 60000)")

    with pytest.raises(StorageError, match="try again"):
        write()
    assert ws.memory.log_event("visit", "", "It works again") == 1
    with ws._services.database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM facts WHERE name = 'half'").scalar() == 0


@pytest.mark.parametrize(
    "damage",
    ["DROP TABLE index_state", "DROP TABLE index_postings", "DROP TABLE index_vectors", "TRUNCATE index_vectors"],
)
def test_a_damaged_index_is_rebuilt(open_at, postgres_url, damage):
    ws = open_at(postgres_url)
    ws.add_texts("office", {"boiler": "The boiler is serviced in autumn."})
    run(postgres_url, damage)
    hits = ws.search("boiler", rerank=False, threshold=0)
    assert ([hit.document for hit in hits], hits.pending) == (["boiler"], 0)
