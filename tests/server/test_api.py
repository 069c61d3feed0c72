import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import mcp
import pytest

from legajo.errors import StorageError
from legajo.operations import keys
from legajo.operations.operation import OPERATIONS
from legajo.server import api, context
from legajo.upkeep.forgetting import clear_replies

EVENT = {"event_type": "alta", "department": "", "description": "Nuevo cliente."}
ONCE = {"Idempotency-Key": "one"}


@pytest.mark.parametrize(
    ("route", "body", "status", "kind", "words"),
    [
        ("get_event", b'{"event_id": 9}', 404, "NotFound", "9"),
        ("get_event", b'{"event_id": "nine"}', 422, "InvalidInput", "event_id"),
        ("get_event", b'{"eventid": 9}', 422, "InvalidInput", 'Did you mean "event_id"'),
        ("get_event", b"", 422, "InvalidInput", "Missing: event_id"),
        ("get_event", b"[9]", 422, "InvalidInput", "JSON object"),
        ("get_event", b"{'a'", 422, "InvalidInput", "not JSON"),
        ("get_event", b'{"\xf1": 1}', 422, "InvalidInput", "UTF-8"),
        ("get_event", b'{"\\ud800": 1}', 422, "InvalidInput", "No argument"),
        pytest.param("get_event", b"[" * 100_000, 413, "LimitExceeded", "nested", id="deep"),
        ("list_notes", b'{"limit": "5000"}', 422, "InvalidInput", "whole numbers"),
        ("upload", b'{"base": "b", "name": "a.md", "content": "\xc3\xb1"}', 422, "InvalidInput", "base64"),
        ("list_notes?offset=100", b"{}", 422, "InvalidInput", "not in its address"),
        ("ask/stream", b'{"question": 3}', 422, "InvalidInput", "question"),
        ("bases/b/documents", b"{}", 422, "InvalidInput", "files"),
        ("nothing", b"", 404, "NotFound", "/openapi.json"),
    ],
)
def test_every_error_has_one_shape(http, route, body, status, kind, words):
    reply = http.post(f"/v1/{route}", content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, reply.json()["error"]["type"]) == (status, kind)
    assert words in reply.json()["error"]["message"]


def test_an_unexpected_failure_has_that_shape_and_tells_nothing(ws, http, monkeypatch):
    monkeypatch.setattr(ws._services.notebook, "scan", lambda *_: {}["private"])
    reply = http.post("/v1/list_notes")
    assert (reply.status_code, reply.json()["error"]["type"]) == (500, "LegajoError")
    assert "private" not in reply.text


def test_a_list_comes_in_pages_and_the_client_joins_them(ws, http, client):
    ws.add_texts("b", {f"{number:04}": "x" for number in range(1010)}, wait=False)

    def page(**arguments):
        reply = http.post("/v1/list_documents", json=arguments).json()
        return len(reply["result"]), reply["next_offset"]

    assert [page(), page(limit=5000), page(offset=1000), page(limit=0)] == [
        (100, 100),
        (1000, 1000),
        (10, None),
        (0, None),
    ]
    assert client.list_documents() == ws.list_documents()
    assert client.list_documents(limit=1003, offset=2) == ws.list_documents(limit=1003, offset=2)


def test_concurrent_retries_write_once_and_get_the_same_reply(ws, http):
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: http.post("/v1/log_event", json=EVENT, headers=ONCE), range(12)))
    assert {(answer.status_code, answer.json()["result"]) for answer in answers} == {(200, 1)}
    assert sum("Idempotent-Replayed" in answer.headers for answer in answers) == 11
    assert len(ws.memory.get_recent_events()) == 1


def test_an_idempotency_key_belongs_to_one_caller_one_request_and_one_day(ws, http_as, clock):
    ana, luis = http_as(ws.add_key("ana")), http_as(ws.add_key("luis"))
    assert ana.post("/v1/log_event", json=EVENT | {"significance": 99}, headers=ONCE).status_code == 422
    assert [each.post("/v1/log_event", json=EVENT, headers=ONCE).json()["result"] for each in (ana, luis)] == [1, 2]
    assert "another request" in ana.post("/v1/log_event", json=EVENT | {"significance": 1}, headers=ONCE).text
    clock.advance(hours=24)
    assert ana.post("/v1/log_event", json=EVENT, headers=ONCE).json()["result"] == 3
    keys.expire_replies(ws._services.database, clock())
    with ws._reading() as connection:
        assert len(connection.execute(keys.replies.select()).all()) == 1


def test_a_cleared_reply_is_gone_and_its_write_is_still_not_repeated(ws, http):
    task = {"description": "Despido de Ana"}
    assert "Despido" in http.post("/v1/start_task", json=task, headers=ONCE).text
    with ws._writing() as tx:
        clear_replies(tx.connection)
    again = http.post("/v1/start_task", json=task, headers=ONCE)
    assert (again.status_code, "Despido" in again.text, len(ws.list_tasks())) == (409, False, 1)


@pytest.mark.parametrize(("failure", "status"), [(StorageError, 503), (RuntimeError, 500)])
def test_a_write_that_fails_after_its_commit_is_not_repeated(ws, http_as, monkeypatch, failure, status):
    def fail(*arguments):
        raise failure("The connection was lost.")

    with monkeypatch.context() as patched:
        patched.setattr(api, "reply_to", fail)
        assert http_as().post("/v1/log_event", json=EVENT, headers=ONCE).status_code == status
    again = http_as().post("/v1/log_event", json=EVENT, headers=ONCE)
    assert (again.status_code, "Retry-After" in again.headers) == (409, False)
    assert "Check whether it was stored" in again.text
    assert len(ws.memory.get_recent_events()) == 1


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"data": {"department": "legal"}}, 'No field "department"'),
        ({"params": {"department": "legal"}}, "not in its address"),
        ({"files": [("files", ("a.md", b"uno")), ("files", ("a.md", b"dos"))]}, 'Two files are called "a.md"'),
    ],
)
def test_an_upload_is_refused_rather_than_partly_ignored(ws, http, more, words):
    reply = http.post("/v1/bases/leyes/documents", **{"files": {"files": ("a.md", b"uno")}} | more)
    assert (reply.status_code, ws.list_bases()) == (422, [])
    assert words in reply.json()["error"]["message"]


def test_files_are_uploaded_as_a_form(ws, http):
    files = [("files", ("año.md", "El plazo es de diez días.".encode("cp1252"))), ("files", ("roto.pdf", b"no"))]
    report, again = (http.post("/v1/bases/leyes/documents", files=files, headers=ONCE).json() for _ in range(2))
    assert report == again
    assert report["result"]["added"] == ["document:leyes/año.md"]
    assert [failure["document"] for failure in report["result"]["failed"]] == ["roto.pdf"]
    assert "diez días" in ws.read("año.md").text


def test_slow_work_holds_up_no_write_or_read(ws, http):
    entered, release = threading.Semaphore(0), threading.Event()
    ws.add_check(lambda output: entered.release() or release.wait(60), "slow")
    busy = context._THREADS["search"]
    with ThreadPoolExecutor(50) as pool:
        slow = [pool.submit(http.post, "/v1/check", json={"output": "Hola."}) for _ in range(50)]
        try:
            assert all(entered.acquire(timeout=60) for _ in range(busy))
            assert http.post("/v1/log_event", json=EVENT).json()["result"] == 1
            assert http.post("/v1/get_event", json={"event_id": 1}).status_code == 200
            assert f'legajo_lane_running{{lane="search"}} {busy}.0' in http.get("/metrics").text
            assert not any(request.done() for request in slow)
        finally:
            release.set()
    assert {request.result().status_code for request in slow} == {200}


def test_an_operation_has_the_lane_that_it_asks_for_or_that_of_its_role():
    expected = {"find": "search", "sync": "bulk", "read": "read", "log_event": "write", "add_key": "admin"}
    assert {name: OPERATIONS[name].lane for name in expected} == expected


def test_a_monitor_may_probe_with_head(http):
    assert [http.head(route).status_code for route in ("/healthz", "/readyz")] == [200, 200]


def test_metrics_count_by_route_and_never_name_a_base(http):
    http.post("/v1/bases/privada/documents", files={"files": ("a.md", b"x")}, data={"wait": "false"})
    http.post("/v1/get_event", json={"event_id": 1})
    http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    text = http.get("/metrics").text
    assert 'route="/mcp"' in text
    assert 'legajo_requests_total{route="/v1/get_event",status="404"} 1.0' in text
    assert 'route="/v1/bases/{base}/documents",status="200"' in text
    assert "privada" not in text


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_mcp_serves_the_chosen_profile_in_both_protocols(ws, url, options):
    ws.add_texts("leyes", {"ley.md": "El plazo es de diez días."}, wait=False)
    ws.save_agent("ayuda", {"bases": ["leyes"], "memory": "off"})

    async def talk():
        async with mcp.Client(f"{url}/mcp?agent=ayuda", **options) as session:
            assert [tool.name for tool in (await session.list_tools()).tools] == ["knowledge_search", "read_document"]
            assert "first call knowledge_search" in session.instructions
            assert "diez días" in (await session.call_tool("read_document", {"document": "ley.md"})).content[0].text

    anyio.run(talk)
