"""Login, forms' tokens, and a key's role and departments on every page and action."""

import pytest

from legajo.server.pages.routing import ACTIONS, PAGES
from tests.server.pages.filling import ADMIN_LISTS, HANDBOOK, LISTS, WITHOUT_RECORDS, fill

SECRET = "zanzibar"
CHANGES = sorted(set(ACTIONS) - {"log_in", "log_out", "prefer", "ask", "_delete_conversation"})


def stored(ws):
    memory = ws.memory
    lessons = memory.get_lessons(0), memory.get_lessons(0, proposed=True)
    layers = memory.get_recent_events(99, 0), memory.list_notes(), memory.list_playbooks(), memory.list_decisions()
    return (
        *layers,
        lessons,
        ws.list_tasks(),
        ws.list_bases(),
        ws.list_documents(),
        ws.list_agents(),
        ws.list_unanswered(),
        memory.list_rules(),
    )


def try_every_action(visitor, ws, csrf):
    """Each action, well formed, on each of legal's things."""
    playbook = "playbook:legal/onboarding " + SECRET
    assert ws.memory.get_playbook(playbook)
    fields = dict.fromkeys(("department", "base"), "legal") | {
        "name": "new",
        "version": "2",
        "latest": "2",
        "csrf": csrf,
    }
    fields |= dict.fromkeys(("type", "description", "resolution", "content", "steps", "lesson", "evidence"), "Changed")
    fields |= dict.fromkeys(("decision", "outcome", "question", "answer"), "Changed")
    fields |= dict.fromkeys(("success", "as_expected"), "yes")
    for name in CHANGES:
        for target in ("1", "legal", "note:legal/clients.md", playbook):
            data, files = fields | {"do": name, "target": target}, {"files": ("new.md", b"Changed")}
            yield name, visitor.http.post("/search", data=data, files=files, follow_redirects=False)


def test_with_a_key_in_existence_every_page_leads_to_the_login(ws, visitor):
    assert visitor.open("/events").response.url.path == "/events"
    ws.add_key("ana")
    for page in PAGES:
        assert visitor.open(page.path.format(id=1)).response.url.path == "/login", page.path


def test_a_login_goes_on_to_the_page_and_ends_at_logout(ws, visitor, new_visitor):
    key = ws.add_key("ana", "reader")
    visitor.open("/events?type=error").send("log_in", key="lgj_mistyped")
    assert (visitor.status, visitor.said("alert")) == (401, "This key is unknown or revoked.")
    assert "lgj_mistyped" not in visitor.response.text
    visitor.send("log_in", key=f" {key.secret}\n")
    assert visitor.response.url.raw_path == b"/events?type=error"
    cookie = visitor.response.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert key.secret not in cookie
    copy = new_visitor()
    copy.http.cookies.update(visitor.http.cookies)
    assert copy.open("/notes").response.url.path == "/notes"
    visitor.send("log_out")
    assert copy.open("/notes").response.url.path == "/login"


def test_revoking_ends_a_login_and_what_was_typed_is_shown(ws, visitor):
    visitor.log_in(ws.add_key("ana")).open("/notes")
    ws.revoke_key("ana")
    visitor.send("write_semantic", name="a.md", content="An hour's work")
    assert visitor.status == 401
    assert "An hour's work" in visitor.said("alert")
    assert ws.memory.list_notes() == []


def test_a_key_for_an_agent_does_not_open_the_pages(ws, visitor):
    ws.save_agent("bot", {"memory": "off"})
    key = ws.add_key("bot", agent="bot")
    assert "is for the agent" in visitor.log_in(key).said("alert")
    assert visitor.open("/events", headers={"Authorization": f"Bearer {key.secret}"}).status == 403


@pytest.mark.parametrize("wanted", ["//localhost/", "/\\localhost", "http://localhost/", "/\t/localhost"])
def test_the_login_leads_only_to_its_own_pages(visitor, wanted):
    assert visitor.http.get("/login", params={"next": wanted}, follow_redirects=False).headers["location"] == "/"


def test_no_action_runs_with_another_browsers_token(ws, clock, visitor, new_visitor):
    fill(ws, clock, SECRET)
    before, foreign = stored(ws), new_visitor().open("/").forms("prefer")[0].fields["csrf"]
    visitor.open("/")
    assert {reply.status_code for _, reply in try_every_action(visitor, ws, foreign)} == {403}
    visitor.open("/notes").send("write_semantic", name="a.md", content="Kept", csrf="")
    assert (visitor.status, stored(ws)) == (403, before)
    assert visitor.send("write_semantic").status == 200
    assert ws.memory.read_note("a.md").content.strip() == "Kept"


def test_a_reader_sees_its_department_and_is_offered_and_allowed_no_change(ws, clock, visitor):
    own_pages, before = fill(ws, clock, SECRET), stored(ws)
    visitor.log_in(ws.add_key("ana", "reader", departments=["legal"]))
    for path in [*LISTS, *own_pages]:
        assert visitor.open(path).status == 200, path
        assert SECRET in visitor.text or path in WITHOUT_RECORDS, path
        offered = visitor.page.xpath("//main//form[.//button]/input[@name='do']/@value")
        assert set(offered) <= {"ask"}, path
    assert {visitor.open(path).status for path in ADMIN_LISTS} == {403}
    csrf = visitor.forms("prefer")[0].fields["csrf"]
    assert {name for name, reply in try_every_action(visitor, ws, csrf) if reply.status_code == 403} == set(CHANGES)
    assert stored(ws) == before


def test_another_departments_admin_sees_and_changes_nothing(ws, clock, visitor):
    own_pages = fill(ws, clock, SECRET)
    ws.add_texts("sales", {"handbook.md": HANDBOOK}, department="sales")
    before = stored(ws)
    visitor.log_in(ws.add_key("eva", "admin", departments=["sales"]))
    for path in [*LISTS, *ADMIN_LISTS, "/forget?name=Acme", "/search?q=client&threshold=0", "/report.html"]:
        assert visitor.open(path).status == 200, path
        assert SECRET not in visitor.response.text, path
        assert "legal" not in visitor.page.xpath("//option/@value | //th/text()"), path
    assert "legal" not in visitor.http.get("/report.csv").text
    assert {visitor.open(path).status for path in [*own_pages, "/chat?agent=legal"]} == {403, 404}
    assert visitor.open("/events?department=legal").status == 403
    csrf = visitor.forms("prefer")[0].fields["csrf"]
    for name, reply in try_every_action(visitor, ws, csrf):
        assert reply.status_code in (403, 404, 422) or name == "sync", name
        # A refusal may repeat the name that was sent.
        assert SECRET not in reply.text.replace(f"onboarding {SECRET}", "")
    for agent in ("default", "legal"):
        asked = {"csrf": csrf, "do": "ask", "target": agent, "question": "Are receipts sent within a month?"}
        answer = visitor.http.post("/chat", data=asked).text
        assert ("Receipts are sent" in answer, SECRET in answer) == (agent == "default", False)
    assert stored(ws) == before


def test_every_page_forbids_inline_and_outside_content(visitor):
    for page in PAGES:
        policy = visitor.http.get(page.path.format(id=1)).headers["content-security-policy"]
        assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'self'", "'none'"}, page.path
