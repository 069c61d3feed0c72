import json
import socket
from datetime import UTC, date, datetime

import httpx2
import pytest

from legajo import Client
from legajo.errors import (
    ConfigError,
    Conflict,
    Forbidden,
    InvalidInput,
    LegajoWarning,
    LimitExceeded,
    ModelError,
    NotFound,
    StorageError,
    collecting,
)
from legajo.operations.operation import served
from tests.live_server import serving
from tests.scripted_model import ScriptedModel, call

LAW = "# Ley\nEl plazo de reclamación es de diez días."


def test_results_equal_the_librarys(ws, client):
    client.add_texts("leyes", {"ley.md": LAW})
    client.memory.log_event("error", "legal", "Plazo perdido.", 8, {"n": [1]}, at=datetime(2026, 5, 1, 8, tzinfo=UTC))
    client.memory.write_semantic("plazos.md", "El plazo se cuenta en días hábiles.")
    client.memory.save_playbook("alta", "Dar de alta", ["Pedir el NIF"])
    client.memory.add_lesson("Confirmar el plazo por escrito.", "Caso Acme")
    client.memory.log_decision("Plazo", ("a", "b"), "a", "Es antes", review_date=date(2026, 1, 1))
    client.save_agent("ayuda", {"search": {"count": {"max": 3}}})
    with client.task("Calcular el plazo de reclamación") as task:
        assert task.submit("Son diez días.").passed
        task.finish(True)
    assert ws.get_task(task.id).status == "succeeded"
    client.task("Pedir un aplazamiento").finish(False, "Pide siempre el aplazamiento por escrito.")
    given = {"query": "plazo", "task": "plazo", "document": "ley.md", "output": "Hola.", "question": "plazo"}
    given |= {"ref": "event:1", "filename": "plazos.md", "agent": "ayuda"}
    for name, operation in served().items():
        if operation.writes or name in ("search", "brief", "doctor", "export_archive"):
            continue
        given["name"] = "ayuda" if "agent" in name else "alta"
        given["ref"] = "instruction:1" if "house_rule" in name else "event:1"
        given["house_rule"] = {"no_tables": True}
        required = [each for each, p in operation.signature.parameters.items() if p.default is p.empty]
        required += ["house_rule"] if name == "try_house_rule" else []
        arguments = {each: given.get(each, 1) for each in required}
        if not all(each in given or each.endswith("_id") for each in required):
            continue
        with collecting():
            remote, local = (
                getattr(w.memory if hasattr(w.memory, name) else w, name)(**arguments) for w in (client, ws)
            )
        assert remote == local, name
    assert client.search("plazo", threshold=0) == ws.search("plazo", threshold=0) != []
    assert client.export_archive().startswith(b"PK")
    assert str(client.brief("plazo")) == str(ws.brief("plazo"))


def test_errors_and_notices_are_the_librarys(client):
    with pytest.raises(NotFound):
        client.memory.get_event(9)
    with pytest.raises(InvalidInput, match="significance"):
        client.memory.log_event("a", "", "x", 11)
    with pytest.raises(InvalidInput, match="JSON"):
        client.memory.log_event("a", "", "x", data={"a": object()})
    with pytest.raises(Conflict):
        client.memory.write_semantic("a.md", "x", expected_version=3)
    with pytest.warns(LegajoWarning, match="API key"):
        client.memory.log_event("a", "", "La clave es sk-" + "a1B2" * 8)


@pytest.mark.folder_only
def test_a_forgotten_text_is_not_left_in_a_kept_reply(client, root):
    event = client.memory.log_event("baja", "", "Despido de Zoraida por impuntualidad.", 9)
    task = client.start_task("Despido por impuntualidad")
    assert "Zoraida" in task.brief.text
    client.forget(f"event:{event}", task.ref)
    assert not any(b"Zoraida" in file.read_bytes() for file in root.rglob("*") if file.is_file())


def test_what_needs_the_servers_machine_is_refused(client):
    for local in (lambda: client.add_check(print), lambda: client.path):
        with pytest.raises(Forbidden, match="only on the machine"):
            local()


def test_add_uploads_files_under_the_names_that_a_folder_would_give(client, tmp_path):
    for name in ("a/README.md", "a/sub/ley.md", "a/foto.xyz", "a/.git/x.md", "b/README.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"Texto de {name}")
    with pytest.warns(LegajoWarning, match="does not follow"):
        report = client.add("docs", tmp_path / "a", tmp_path / "b", department="legal")
    assert report.added == [f"document:docs/{name}" for name in ("README.md", "sub/ley.md", "b/README.md")]
    assert (report.skipped, client.list_bases()[0].department) == (["foto.xyz"], "legal")


def test_text_given_for_bytes_and_bytes_given_for_text_are_stored_as_the_library_stores_them(ws, client):
    for base, workspace in {"local": ws, "remote": client}.items():
        workspace.upload(base, "a.txt", "hola", wait=False)
        workspace.add_texts(base, {"b": "año".encode()}, wait=False)
        assert [ws.read(name, base=base).text for name in ("a.txt", "b")] == ["hola", "año"]
        with pytest.raises(InvalidInput, match="content"):
            workspace.upload(base, "c.txt", None)


@pytest.mark.parametrize("settings", ["[server]\nmax_body_mb = 1"])
def test_a_file_far_past_the_limit_is_refused_for_its_size(client):
    with pytest.raises(LimitExceeded, match="max_body_mb"):
        client.upload("leyes", "grande.txt", b"x" * (20 << 20))


def test_a_write_whose_reply_is_lost_is_retried_and_applied_once(ws, client):
    lost = []

    def lose_first_reply(response):
        if not lost:
            lost.append(response)
            raise httpx2.ReadError("connection reset")

    client._transport._http.event_hooks["response"] = [lose_first_reply]
    assert client.memory.log_event("alta", "", "Nuevo cliente.") == 1
    assert (len(lost), len(ws.memory.get_recent_events())) == (1, 1)


def test_a_wrong_address_or_key_is_explained():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match="legajo serve"):
            Client(f"127.0.0.1:{closed.getsockname()[1]}", retries=0).list_bases()
    for arguments in (["ftp://x"], ["http://x:port"], ["http://x:80000"], ["http://x", "lgj_ñ"]):
        with pytest.raises(ConfigError):
            Client(*arguments)


def test_an_answer_streams_and_a_failure_midway_is_raised(open_workspace):
    searching = call("knowledge_search", query="plazo de reclamación")
    with ScriptedModel(searching, "Son diez días [1].", searching, 400) as model:
        ws = open_workspace(model.toml("llm"))
        ws.add_texts("leyes", {"ley.md": LAW})
        with serving(ws) as url, Client(url) as client:
            chat = client.agent().chat()
            step, *pieces, answer = chat.stream("¿Qué plazo hay?")
            assert (step.type, step.found) == ("search", 1)
            assert "".join(piece.text for piece in pieces) == answer.text == "Son diez días [1]."
            assert [source.document for source in answer.sources] == ["ley.md"]
            events = chat.stream("¿Y después?")
            assert next(events).type == "search"
            with pytest.raises(ModelError):
                list(events)


def test_the_commands_work_through_a_server(ws, url, legajo, tmp_path):
    (tmp_path / "ley.md").write_text(LAW, encoding="utf-8")
    secret = legajo("--server", url, "key", "add", "ana", "--role", "admin").stdout.strip()
    assert "needs a key" in legajo("--server", url, "key", "list", code=1).stderr

    def remote(*args, **options):
        return legajo("--server", url, "--key", secret, *args, **options)

    assert "1 added" in remote("add", "leyes", tmp_path / "ley.md").stdout
    assert json.loads(remote("search", "plazo de reclamación", "--json").stdout)[0]["document"] == "ley.md"
    assert "diez días" in remote("read", "ley.md").stdout
    assert "diez días" in remote("ask", "plazo de reclamación").stdout
    ws.memory.add_lesson("Confirmar el plazo por escrito.", "Caso Acme")
    assert "por escrito" in remote("brief", "confirmar el plazo").stdout
    assert "only on the machine" in remote("init", code=1).stderr
    remote("key", "revoke", "ana")
    assert "revoked" in remote("lesson", "list", code=1).stderr
