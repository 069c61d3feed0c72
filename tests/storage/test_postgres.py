import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import uuid4

import pytest
from sqlalchemy import make_url

from benchmarks.postgres.schemas import fresh_schema
from legajo.errors import ConfigError, StorageError
from legajo.memory import events
from legajo.operations import keys
from legajo.upkeep.forgetting import clear_replies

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


def with_options(url, options):
    return make_url(url).update_query_dict({"options": options}).render_as_string(hide_password=False)


def schema_of(url):
    return make_url(url).query["options"].partition("=")[2]


def found(ws):
    return [hit.text for hit in ws.search("boiler", mode="keyword", rerank=False, threshold=0)]


@pytest.mark.parametrize("option", ["-csearch_path={},{}", r'-c timezone=UTC --search-path="{}",\ {}'])
def test_only_the_first_schema_of_a_path_is_the_workspace(open_at, postgres_url, option):
    other = open_at(postgres_url)
    other.memory.log_event("visit", "", "Their boiler")
    assert found(other) == ["Their boiler"]
    with fresh_schema(postgres_url) as empty:
        own = open_at(with_options(empty, option.format(schema_of(empty), schema_of(postgres_url))))
        assert found(own) == []
        own.memory.log_event("visit", "", "Our boiler")
        assert (found(own), found(other)) == (["Our boiler"], ["Their boiler"])
    with pytest.raises(StorageError, match="Create the schema"):
        open_at(with_options(postgres_url, option.format("mistyped", schema_of(postgres_url))))


def test_a_server_s_own_path_does_not_lead_to_another_schema_s_workspace(open_at, postgres_url):
    with own_database(postgres_url) as (owner, _):
        open_at(owner).memory.log_event("visit", "", "In public")
        run(owner, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
        with pytest.raises(ConfigError, match="but public has one"):
            open_at(owner)
        assert open_at(with_options(owner, "-csearch_path=public")).memory.get_event(1).description == "In public"


@pytest.fixture
def pooler_port(postgres_url, tmp_path):
    """A PgBouncer whose clients take turns on few sessions, a transaction at a time."""
    if not (program := shutil.which("pgbouncer")):
        pytest.skip("PgBouncer is not on PATH")
    url = make_url(postgres_url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={url.host} port={url.port or 5432} user={url.username} password={url.password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nlog_connections = 0\nlog_disconnections = 0\n"
    )
    as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # it refuses to run as root
    with subprocess.Popen([program, *as_user, settings], stderr=subprocess.PIPE, text=True) as pooler:
        assert any("process up" in line for line in pooler.stderr)
        yield port
        pooler.kill()


def test_two_workspaces_stay_apart_behind_pgbouncer(open_at, postgres_url, pooler_port):
    with fresh_schema(postgres_url) as second:
        pooled = (make_url(url).set(host="127.0.0.1", port=pooler_port) for url in (postgres_url, second))
        acme, globex = (open_at(url.render_as_string(hide_password=False)) for url in pooled)
        acme.memory.log_event("visit", "", "Acme's boiler")
        globex.memory.log_event("visit", "", "Globex's boiler")
        assert (found(acme), found(globex)) == (["Acme's boiler"], ["Globex's boiler"])
        acme.forget("event:1")
        assert (found(acme), found(globex)) == ([], ["Globex's boiler"])
        assert found(open_at(second)) == ["Globex's boiler"]


def wait_until_blocked(url, work):
    """Return the kind of lock that `work`, a future, has come to wait for."""
    with psycopg.connect(url, autocommit=True) as connection:
        waiting = "SELECT wait_event FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name = %s"
        while not (row := connection.execute(waiting, [make_url(url).query["application_name"]]).fetchone()):
            assert not work.done(), "It did not wait"
            time.sleep(0.01)
    return row[0]


def test_events_are_logged_side_by_side_and_numbered_in_order(open_at, postgres_url):
    ws = open_at(postgres_url)
    with ThreadPoolExecutor(1) as pool:
        with ws._appending(None) as tx:
            assert pool.submit(ws.memory.log_event, "visit", "", "First").result(60) == 1
            events.log(tx, "visit", "", "Second", 5, {})
            third = pool.submit(ws.memory.log_event, "visit", "", "Third")
            assert wait_until_blocked(postgres_url, third) == "advisory"
        assert third.result(60) == 3
        with ws._appending("once") as tx:
            retry = pool.submit(ws.memory.log_event, "visit", "", "Again", key="once")
            wait_until_blocked(postgres_url, retry)
            first = events.log(tx, "visit", "", "Once", 5, {}, key="once")
        assert retry.result(60) == first


def test_an_event_waits_for_any_other_write_and_a_claim_only_for_forgetting(open_at, postgres_url, clock):
    ws = open_at(postgres_url)

    def claim(token):
        with ws._services.database.write_apart(token) as connection:
            return keys.claim_reply(connection, token, "request", clock())

    with ThreadPoolExecutor(1) as pool:
        with ws._writing() as tx:
            assert pool.submit(claim, "first").result(60) is None
            clear_replies(tx.connection)
            assert wait_until_blocked(postgres_url, pool.submit(claim, "second")) == "relation"
        pool.submit(int).result(60)
        with ws._writing():
            wait_until_blocked(postgres_url, pool.submit(ws.memory.log_event, "visit", "", "Later"))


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
