"""Every route and tool, with no key, a reader's key and another department's."""

import base64
from collections import defaultdict
from io import BytesIO
from itertools import product
from zipfile import ZipFile

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from legajo import Caller
from legajo.operations.operation import OPERATIONS, served
from tests.server.samples import REFS, SAMPLES, TOPIC, samples_of

MARKER = "zq7marker"
SECRET = f"La {TOPIC} es {MARKER}."


@pytest.fixture
def legal(ws, clock):
    """Legal stores the marker in every kind of record, in their texts and in their names."""
    own = ws.acting_as(Caller(MARKER, "admin", ("legal",)))
    own.memory.log_event("error", "legal", SECRET, 9, {"dato": MARKER}, key="caso-1")
    own.memory.log_event(MARKER, "legal", f"Menor: {SECRET}", 1)
    ws.memory.log_event("error", f"legal/{MARKER}", SECRET, 9)
    own.memory.add_lesson(SECRET, [SECRET], "legal", 0.9)
    own.memory.log_decision(SECRET, [MARKER], SECRET, SECRET, review_date="2026-01-01", department="legal")
    for name in ("caso", f"caso-{MARKER}"):
        own.memory.write_semantic(f"legal/{name}.md", SECRET)
    for name in ("alta", f"alta-{MARKER}"):
        own.memory.save_playbook(name, SECRET, [SECRET], "legal")
    for base in ("casos", f"casos-{MARKER}"):
        own.add_texts(base, {"caso.md": f"# {MARKER}\n{SECRET}", f"caso-{MARKER}.md": SECRET}, description=SECRET)
    own.start_task(SECRET, department="legal", key="caso-1")
    own.record_task(SECRET, True, department="legal", output=SECRET, agent=MARKER)
    for agent in ("abogada", f"abogada-{MARKER}"):
        own.save_agent(agent, {"department": "legal", "persona": SECRET, "bases": ["casos"]})
    own.record_unanswered(SECRET, agent="abogada")
    own.add_key(MARKER, departments=["legal"])
    clock.advance(days=200)
    return own.add_key("legal", "admin", departments=["legal"])


def bodies(operation):
    """Every combination of the required arguments, and then each optional one in turn."""
    parameters, samples = operation.signature.parameters, samples_of(operation)
    required = [name for name, p in parameters.items() if p.default is p.empty]
    assert set(required) <= samples.keys(), f"Add a sample for each required argument of {operation.name}."
    plain = [dict(zip(required, values, strict=True)) for values in product(*(samples[name] for name in required))]
    optional = [{name: value} for name in parameters if name not in required for value in samples.get(name, ())]
    for body in plain + [plain[0] | one for one in optional]:
        as_bytes = [name for name in body if parameters[name].annotation is bytes]
        yield body | {name: base64.b64encode(body[name].encode()).decode() for name in as_bytes}


def calls(*, writes):
    for route, operation in served().items():
        if operation.writes == writes:
            yield from ((f"/v1/{route}", {"json": body}) for body in bodies(operation))
    if writes:
        yield "/v1/bases/casos/documents", {"files": {"files": ("caso.md", b"otro")}}
    else:
        yield from (("/v1/ask/stream", {"json": body}) for body in bodies(OPERATIONS["ask"]))
        for base in SAMPLES["base"]:
            setting = {"top_k": 5, "score_threshold": 0}
            yield "/dify/retrieval", {"json": {"knowledge_id": base, "query": TOPIC, "retrieval_setting": setting}}


def readable(route, reply):
    if route != "/v1/export_archive" or not reply.is_success:
        return reply.text
    with ZipFile(BytesIO(base64.urlsafe_b64decode(reply.json()["result"]))) as archive:
        return "".join(name + archive.read(name).decode(errors="replace") for name in archive.namelist())


def routes_showing_marker(http, *, writes):
    showing = set()
    for route, request in calls(writes=writes):
        reply = http.post(route, **request)
        assert reply.status_code < 500, (route, request, reply.text)
        if MARKER in readable(route, reply):
            showing.add(route)
    return showing


def all_of_legal(ws):
    own = ws.acting_as(Caller("auditor", "admin", ("legal",)))
    return [
        *(own.memory.history(ref) for ref in REFS),
        own.memory.get_recent_events(100, 1),
        own.memory.get_lessons(0),
        own.memory.list_playbooks(),
        own.memory.list_notes(),
        own.memory.list_decisions(),
        own.list_tasks(),
        own.list_bases(),
        own.list_documents(),
        own.list_agents(),
        own.list_unanswered(),
        own.list_keys(),
    ]


def tool_replies(url, key):
    """Each tool's description, and what it answers to each sample."""

    async def walk():
        headers = {"Authorization": f"Bearer {key.secret}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as session,
        ):
            said = {}
            for tool in (await session.list_tools()).tools:
                schema = tool.input_schema
                first = {name: SAMPLES[name][0] for name in schema.get("required", ())}
                more = [{name: value} for name in schema["properties"] for value in SAMPLES.get(name, ())]
                replies = [await session.call_tool(tool.name, first | one) for one in [{}, *more]]
                said[tool.name] = tool.model_dump_json() + "".join(reply.content[0].text for reply in replies)
            return said

    return anyio.run(walk)


def test_the_walk_covers_every_documented_route(http):
    documented = {path.replace("{base}", "casos") for path in http.get("/openapi.json").json()["paths"]}
    walked = {route for writes in (False, True) for route, _ in calls(writes=writes)}
    assert walked - {"/dify/retrieval"} == {path for path in documented if path.startswith("/v1/")}
    assert {f"/v1/{name}" for name, operation in OPERATIONS.items() if not operation.local} <= walked


def test_the_samples_get_past_every_writes_checks(legal, http_as):
    """Otherwise a refusal in the walks below could be for a bad argument, and say nothing of scope."""
    http, statuses = http_as(legal), defaultdict(set)
    for route, request in calls(writes=True):
        statuses[route].add(http.post(route, **request).status_code)
    assert [route for route, seen in statuses.items() if seen == {422}] == []


def test_an_operation_on_paths_has_no_route(http):
    local = [name for name, operation in OPERATIONS.items() if operation.local]
    assert "add" in local
    assert {http.post(f"/v1/{name}").status_code for name in local} == {404}


def test_with_no_key_every_route_is_refused(ws, http):
    ws.add_key("someone")
    routes = {route for writes in (False, True) for route, _ in calls(writes=writes)} | {"/mcp"}
    assert http.post("/dify/retrieval", json={}).status_code in (401, 403)
    routes.remove("/dify/retrieval")
    assert {route: http.post(route, json={}).status_code for route in routes} == dict.fromkeys(routes, 401)
    assert http.get("/metrics").status_code == 401


def test_a_reader_sees_its_department_and_changes_nothing(ws, legal, http_as, url):
    key, before = ws.add_key("lector", "reader", departments=["legal"]), all_of_legal(ws)
    reader = http_as(key)
    for route, request in calls(writes=True):
        # Asking is for readers too, and at most notes that a search found nothing.
        if route not in ("/v1/ask", "/v1/record_unanswered"):
            assert reader.post(route, **request).status_code == 403, route
    assert all_of_legal(ws) == before
    # The same walk does find the marker where it is allowed to, so its absence below means something.
    seen = routes_showing_marker(reader, writes=False)
    expected = "search brief read history get_event get_lesson read_note get_playbook get_task list_bases ask/stream"
    assert {f"/v1/{name}" for name in expected.split()} | {"/dify/retrieval"} <= seen
    assert MARKER in readable("/v1/export_archive", http_as(legal).post("/v1/export_archive"))
    tools = tool_replies(url, key)
    assert set(tools) == {"knowledge_search", "read_document", "recall", "open_ref"}
    assert all(MARKER in said for said in tools.values())


@pytest.mark.parametrize("holder", [{"role": "admin", "departments": ["ventas"]}, {"agent": "vendedor"}])
def test_sales_never_sees_or_changes_what_legal_stored(ws, legal, http_as, url, holder):
    ws.add_texts("tarifas", {"tarifa.md": "El plan básico cuesta 40 euros."}, department="ventas")
    ws.save_agent("vendedor", {"department": "ventas", "bases": ["tarifas", "casos"]})
    key, before = ws.add_key("ventas", **holder), all_of_legal(ws)
    sales = http_as(key)
    assert not any(sales.post("/v1/report").json()["result"]["counts"].values())
    assert sales.get("/metrics").status_code == 403
    assert routes_showing_marker(sales, writes=False) == set()
    assert routes_showing_marker(sales, writes=True) == set()
    tools = tool_replies(url, key)
    assert len(tools) == 7
    assert [name for name, said in tools.items() if MARKER in said] == []
    assert all_of_legal(ws) == before


def test_a_key_for_one_base_reads_no_other(ws, http_as):
    ws.add_texts("casos", {"caso.md": f"# {MARKER}\n{SECRET}"}, description=SECRET)
    ws.add_texts("tarifas", {"tarifa.md": "El plan básico cuesta 40 euros."})
    ws.start_task(TOPIC)
    assert routes_showing_marker(http_as(ws.add_key("one", "admin", bases=["tarifas"])), writes=False) == set()
