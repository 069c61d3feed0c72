import errno
import hashlib
import json
import re
import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from legajo.core.access import Caller
from legajo.errors import Conflict, Forbidden, InvalidInput, StorageError
from legajo.storage import transaction
from legajo.storage.tables import metadata
from legajo.upkeep import place
from tests.upkeep.everything import contents, fill, found


def repacked(backup, change, *, fix_checksums=False):
    with zipfile.ZipFile(backup) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("manifest.json"))
    change(files, manifest)
    if fix_checksums:
        manifest["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    with zipfile.ZipFile(backup, "w") as archive:
        for name, content in {**files, "manifest.json": json.dumps(manifest)}.items():
            archive.writestr(name, content)


def test_every_table_is_carried_or_known_to_be_transient(full):
    assert set(metadata.tables) - {table.name for table in place.CARRIED} == {"changes", "logins", "replies"}
    assert [name for name, held in contents(full).items() if not held] == [], "add a row to everything.fill"


def test_a_restored_workspace_is_the_same_and_gives_no_id_twice(ws, open_other, tmp_path):
    forgotten = fill(ws)
    ws.backup(tmp_path / "b.zip")
    other = open_other()
    assert other.restore(tmp_path / "b.zip").replaced is None
    assert contents(other) == contents(ws)
    assert "note:legal/plazos.md" in found(other, "días hábiles")
    assert "document:leyes/ley.md" in found(other, "recurrir")
    assert other.memory.read_note("legal/plazos.md").version == 2
    assert other.memory.log_event("meeting", "", "Nuevo") == forgotten + 1


def test_a_backup_taken_during_writes_is_one_moment(ws, tmp_path):
    stop, started = threading.Event(), threading.Event()

    def write():
        while not stop.is_set():
            event_id = ws.memory.log_event("tick", "", "Otro más")
            ws.memory.write_semantic("count.md", str(event_id))
            ws.memory.write_semantic(f"new-{event_id}.md", "x")
            started.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert started.wait(60)
        backups = [ws.backup(tmp_path / f"{number}.zip").target for number in range(3)]
    finally:
        stop.set()
        writer.join()
    for backup in backups:
        with zipfile.ZipFile(backup) as archive:
            files = {name[6:]: archive.read(name).decode() for name in archive.namelist() if name.startswith("notes/")}
            with closing(sqlite3.connect(archive.extract("legajo.db", backup + ".d"))) as copy:
                assert dict(copy.execute("SELECT name, content FROM notes")) == files
                (events,) = copy.execute("SELECT count(*) FROM events").fetchone()
                assert copy.execute("SELECT count(*) FROM history WHERE kind = 'event'").fetchone() == (events,)
                assert events - int(files["count.md"]) in (0, 1)


def test_replacing_must_be_asked_for_and_keeps_what_was_there(ws, open_other, tmp_path):
    ws.memory.log_event("meeting", "", "Antes de la copia")
    backup = ws.backup(tmp_path).target
    ws.memory.log_event("meeting", "", "Sobrante")
    ws.memory.write_semantic("later.md", "Sobrante")
    assert len(found(ws, "sobrante")) == 2
    before = contents(ws)
    with pytest.raises(Conflict, match="--replace"):
        ws.restore(backup)
    assert contents(ws) == before

    kept = ws.restore(backup, replace=True).replaced
    assert (found(ws, "sobrante"), found(ws, "copia"), ws.memory.list_notes()) == ([], ["event:1"], [])
    assert ws.memory.log_event("meeting", "", "Nuevo") == 3
    other = open_other()
    other.restore(kept)
    assert contents(other) == before


@pytest.mark.folder_only
def test_hand_edits_and_attachments_are_backed_up_and_kept(ws, root, tmp_path):
    (root / "notes" / "by-hand.md").write_text("Escrita a mano")
    (root / "notes" / "plan.png").write_bytes(b"\x89PNG")
    ws.backup(tmp_path / "b.zip")
    (root / "notes" / "plan.png").unlink()
    (root / "notes" / "by-hand.md").write_text("Nunca leída")
    with zipfile.ZipFile(ws.restore(tmp_path / "b.zip", replace=True).replaced) as kept:
        assert kept.read("notes/by-hand.md").decode() == "Nunca leída"
    assert (root / "notes" / "by-hand.md").read_text() == "Escrita a mano"
    assert (root / "notes" / "plan.png").read_bytes() == b"\x89PNG"


def overwrite_a_page(files, _):
    files["legajo.db"] = files["legajo.db"][:8192] + b"\xff" * 8192 + files["legajo.db"][16384:]


@pytest.mark.parametrize(
    ("change", "fix_checksums", "message"),
    [
        (lambda files, _: files.update({"notes/a.md": b"altered"}), False, "checksum"),
        (lambda files, _: files.pop("notes/a.md"), False, "lacks notes/a.md"),
        (overwrite_a_page, True, "its database"),
        (lambda files, _: files.update({"legajo.db": b""}), True, "its database"),
        (lambda files, _: files.update({"../outside.md": b"x"}), True, "not a visible file inside"),
        (lambda _, manifest: manifest.update(format="9999"), False, "newer Legajo"),
        (lambda _, manifest: manifest.update(legajo="export"), False, "legajo import"),
    ],
)
def test_a_bad_backup_changes_nothing(ws, root, tmp_path, change, fix_checksums, message):
    ws.memory.write_semantic("a.md", "Original")
    ws.backup(tmp_path / "b.zip")
    repacked(tmp_path / "b.zip", change, fix_checksums=fix_checksums)
    before = contents(ws), sorted(root.iterdir())
    with pytest.raises(InvalidInput, match=message):
        ws.restore(tmp_path / "b.zip", replace=True)
    assert (contents(ws), sorted(root.iterdir())) == before


def test_a_file_cut_short_is_refused_and_none_is_overwritten(ws, tmp_path):
    file = tmp_path / "b.zip"
    ws.backup(file)
    with pytest.raises(InvalidInput, match="exists already"):
        ws.backup(file)
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(InvalidInput, match="cut short"):
        ws.restore(file)


def test_a_caller_with_departments_cannot_copy_everything(ws, tmp_path):
    legal = ws.acting_as(Caller("ana", departments=("legal",)))
    for call in (legal.backup, legal.restore, legal.migrate, legal.import_export):
        with pytest.raises(Forbidden):
            call(tmp_path / "x")


@pytest.mark.folder_only
def test_the_command_restores_over_a_database_that_does_not_open(ws, root, tmp_path, legajo):
    ws.memory.log_event("meeting", "", "Sigue aquí")
    assert "1 event" in legajo("backup", tmp_path / "b.zip").stdout
    ws.close()
    (root / "legajo.db").write_bytes(b"not a database" * 500)
    (root / "legajo.toml").unlink()
    assert "--replace" in legajo("restore", tmp_path / "b.zip", code=1).stderr
    legajo("restore", tmp_path / "b.zip", "--replace")
    assert "Sigue aquí" in legajo("event", "list").stdout
    assert 'mode = "keyword"' in (root / "legajo.toml").read_text()
    assert next(root.glob(".replaced/*/legajo.db")).read_bytes().startswith(b"not a database")


@pytest.mark.folder_only
def test_a_followed_file_that_is_missing_keeps_its_document(ws, root, open_other, tmp_path, notices):
    (root / "guía.md").write_text("Guía de acogida")
    ws.add("guias", root / "guía.md")
    other = open_other()
    other.restore(ws.backup(tmp_path / "b.zip").target)
    assert found(other, "acogida") == ["document:guias/guía.md"]
    assert any("no longer follows" in notice for notice in notices)


@pytest.mark.folder_only
@pytest.mark.parametrize("how", ["restore", "import"])
def test_a_disk_that_fills_among_the_notes_leaves_them_as_they_were(ws, open_other, tmp_path, monkeypatch, how):
    for name in ("a.md", "b.md"):
        ws.memory.write_semantic(name, "De la copia")
    other = open_other()
    notes = other.path / "notes"
    if how == "restore":
        for name in ("a.md", "c.md"):
            other.memory.write_semantic(name, "De ahora")
        (notes / "sello.png").write_bytes(b"PNG")
    before = {file.name: file.read_bytes() for file in notes.iterdir()}
    copy = (ws.backup if how == "restore" else ws.export)(tmp_path / "copy.zip").target
    write = transaction.replace_file

    def read_copy():
        return other.restore(copy, replace=True) if how == "restore" else other.import_export(copy)

    def with_room_for_one(path, content):
        if path.name == "1":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(transaction, "replace_file", with_room_for_one)
        with pytest.raises(StorageError, match="No space left"):
            read_copy()
    assert {file.name: file.read_bytes() for file in notes.iterdir()} == before
    read_copy()
    assert {file.name: file.read_text() for file in notes.iterdir()} == {"a.md": "De la copia", "b.md": "De la copia"}


@pytest.mark.folder_only
@pytest.mark.parametrize("how", ["backup", "export", "migrate"])
def test_no_copy_is_put_among_the_notes(ws, root, how):
    with pytest.raises(InvalidInput, match="taken for more notes"):
        getattr(ws, how)(root / "notes/copia")
    assert not any((root / "notes").iterdir())


def test_a_folder_is_no_backup(ws, tmp_path):
    with pytest.raises(InvalidInput, match="legajo import"):
        ws.restore(ws.export(tmp_path / "export").target)


@pytest.mark.folder_only
@pytest.mark.parametrize("how", ["backup", "migrate"])
def test_damage_in_the_original_is_not_blamed_on_the_copy(ws, root, open_workspace, tmp_path, how):
    ws.close()
    with closing(sqlite3.connect(root / "legajo.db")) as connection:
        where = "SELECT (rootpage - 1) * page_size FROM sqlite_master, pragma_page_size WHERE name = 'decisions'"
        (start,) = connection.execute(where).fetchone()
    with (root / "legajo.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 100)
    with pytest.raises(StorageError, match=re.escape(f"{root / 'legajo.db'} is damaged")):
        getattr(open_workspace(), how)(tmp_path / "copy")
