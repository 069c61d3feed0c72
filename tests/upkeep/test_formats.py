import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect, text

from benchmarks.postgres.schemas import fresh_schema
from legajo.errors import StorageError
from legajo.storage import migrations
from legajo.storage.database import PostgresDatabase, SqliteDatabase
from tests.upkeep.everything import STATUTE, UPLOAD, contents, found

STORED = sorted(Path(__file__).with_name("formats").glob("[0-9]*"))
MIGRATIONS = sorted(Path(migrations.__file__).parent.glob("versions/[0-9]*.py"))


def described(database, *, migrated):
    with closing(database):
        if migrated:
            with database.write() as connection:
                migrations.migrate(connection)
        else:
            migrations.prepare(database)
        with database.read() as connection:
            assert connection.scalar(text("SELECT version_num FROM legajo_version")) == migrations.FORMAT_VERSION
            names = set(inspect(connection).get_table_names()) - {migrations.VERSION_TABLE}
            return {name: described_table(connection, name) for name in names}


def described_table(connection, name):
    look = inspect(connection)
    parts = [look.get_pk_constraint(name), *look.get_columns(name), *look.get_indexes(name)]
    parts += [*look.get_foreign_keys(name), *look.get_unique_constraints(name)]
    if connection.dialect.name == "sqlite":
        definition = connection.scalar(text("SELECT sql FROM sqlite_master WHERE name = :name"), {"name": name})
        parts.append("AUTOINCREMENT" in definition)
    return sorted(map(repr, parts))


@pytest.mark.folder_only
def test_the_migrations_give_the_same_tables_as_a_new_folder(tmp_path):
    migrated = described(SqliteDatabase(tmp_path / "a.db"), migrated=True)
    assert migrated == described(SqliteDatabase(tmp_path / "b.db"), migrated=False)


def test_the_migrations_give_the_same_tables_as_a_new_postgres_workspace(postgres_url):
    with fresh_schema(postgres_url.partition("?")[0]) as second:
        migrated = described(PostgresDatabase(second), migrated=True)
    assert migrated == described(PostgresDatabase(postgres_url), migrated=False)


def test_every_format_is_stored():
    assert [folder.name for folder in STORED] == [file.name[:4] for file in MIGRATIONS]
    assert STORED[-1].name == migrations.FORMAT_VERSION


def assert_whole(ws):
    memory = ws.memory
    assert (memory.get_event(1).data, memory.get_event(1).resolution) == ({"importe": 1.5}, "Ver vigencia")
    assert memory.get_event(3).superseded_by == "event:4"
    assert [version.content[-5:] for version in memory.note_versions("legal/plazos.md")] == ["ales.", " 期限 ✓"]
    assert [note.name for note in memory.list_notes()] == ["legal/plazos.md", "ventas/márgenes.md"]
    playbook = memory.get_playbook("Recurso")
    assert (playbook.version, playbook.steps[-1], playbook.successes) == (2, "Contar el plazo", 1)
    assert memory.get_lesson(1).evidence == ["Un recurso llegó tarde"]
    assert (memory.get_decision(1).lessons, str(memory.get_decision(1).review_date)) == ([1], "2026-09-01")
    task = ws.get_task(1)
    assert (task.status, task.attempts[0].passed, "Contar el plazo" in task.brief.text) == ("succeeded", True, True)
    assert ws.get_agent("ayuda").settings.department == "legal"
    assert [each.question for each in ws.list_unanswered()] == ["horario del registro mercantil"]
    assert ws.read("ley.md", base="leyes").text.strip() == STATUTE.strip()
    assert ws.read("tarifas.txt", base="precios").text.strip() == UPLOAD.decode("cp1252")
    assert {"note:legal/plazos.md", "document:leyes/ley.md"} <= set(found(ws, "días hábiles"))
    assert found(ws, "borrador") == []
    # The last event was forgotten, and its number is not given again.
    newest = max(event.id for event in memory.get_recent_events(min_significance=0))
    assert memory.log_event("meeting", "", "Nuevo") == newest + 2


@pytest.mark.folder_only
@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_a_stored_workspace_opens_whole(stored, root, open_workspace):
    shutil.copytree(stored / "workspace", root, dirs_exist_ok=True)
    with closing(sqlite3.connect(root / "legajo.db")) as connection:
        connection.executescript((stored / "legajo.sql").read_text("utf-8"))
        tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        counts = {name: connection.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables}
    ws = open_workspace()
    assert all(len(held) >= counts.get(name, 0) - (name == "facts") for name, held in contents(ws).items())
    assert [key.name for key in ws.list_keys()] == ["recepcion"]
    assert_whole(ws)
    assert {each.status for each in ws.doctor()} == {"ok"}


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
def test_a_stored_export_is_imported_whole(stored, ws):
    ws.import_export(stored / "export")
    assert_whole(ws)


def test_a_workspace_from_a_newer_release_is_refused_untouched(ws, root, open_workspace, tmp_path, legajo):
    ws.memory.write_semantic("a.md", "Del futuro")
    backup = ws.backup(tmp_path / "b.zip").target
    with ws._services.database.write() as connection:
        connection.execute(text("UPDATE legajo_version SET version_num = '9999'"))

    def state():
        records = contents(ws)
        ws.close()
        # Merely reading leaves SQLite's empty journal, and its table of contents.
        files = (file for file in root.rglob("*") if file.is_file() and not file.name.endswith("-shm"))
        return records, {file: file.read_bytes() for file in files if file.stat().st_size}

    before = state()
    with pytest.raises(StorageError, match="newer Legajo"):
        open_workspace()
    assert "Upgrade Legajo" in legajo("restore", backup, "--replace", code=1).stderr
    assert state() == before
