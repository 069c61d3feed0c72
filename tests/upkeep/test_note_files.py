import pytest

from legajo.client import Client
from tests.live_server import serving


@pytest.fixture
def folder(ws, tmp_path):
    for name in ("a.md", "legal/b.md"):
        ws.memory.write_semantic(name, "Primera")
    assert ws.pull_notes(tmp_path / "copy").written == ["a.md", "legal/b.md"]
    return tmp_path / "copy"


def stored(ws):
    return {note.name: note.content for note in ws.memory.list_notes()}


def test_edits_go_both_ways(ws, folder):
    (folder / "a.md").write_bytes("Añadida\r\n".encode("cp1252"))
    (folder / "new.md").write_text("Nueva")
    ws.memory.write_semantic("legal/b.md", "Segunda")
    assert (ws.pull_notes(folder).written, (folder / "legal/b.md").read_text()) == (["legal/b.md"], "Segunda")
    (folder / "legal/b.md").unlink()
    pushed = ws.push_notes(folder)
    assert (pushed.written, pushed.deleted) == (["a.md", "new.md"], ["legal/b.md"])
    assert stored(ws) == {"a.md": "Añadida\n", "new.md": "Nueva"}
    ws.forget("note:new.md")
    assert (ws.pull_notes(folder).deleted, (folder / "new.md").exists()) == (["new.md"], False)
    assert not any(ws.push_notes(folder).model_dump().values())


def test_a_conflict_loses_neither_side_until_forced(ws, folder):
    for name in ("a.md", "new.md"):
        ws.memory.write_semantic(name, "Suya")
    ws.memory.delete_note("legal/b.md")
    names = ["a.md", "legal/b.md", "new.md"]
    for name in names:
        (folder / name).write_text("Mia")
    assert ws.pull_notes(folder).conflicts == ws.push_notes(folder).conflicts == names
    assert (stored(ws), {(folder / name).read_text() for name in names}) == (
        {"a.md": "Suya", "new.md": "Suya"},
        {"Mia"},
    )
    assert ws.push_notes(folder, force=True).written == names
    (folder / "a.md").write_text("Otra")
    ws.pull_notes(folder, force=True)
    assert (folder / "a.md").read_text() == "Mia"


def test_a_client_pushes_only_to_its_own_department(ws, folder):
    for name in ("a.md", "legal/b.md"):
        (folder / name).write_text("Editada")
    key = ws.add_key("legal", departments=["legal"]).secret
    with serving(ws, background=False) as url, Client(url, key) as client:
        pushed = client.push_notes(folder)
    assert (pushed.written, list(pushed.failed)) == (["legal/b.md"], ["a.md"])


def test_the_command_fails_on_a_conflict(ws, folder, legajo):
    ws.memory.write_semantic("a.md", "Suya")
    (folder / "a.md").write_text("Mia")
    assert "conflict  a.md" in legajo("note", "push", folder, code=1).stdout


@pytest.mark.folder_only
def test_a_folder_workspace_needs_no_pull(ws, legajo):
    assert "notes already" in legajo("note", "pull", code=1).stderr
