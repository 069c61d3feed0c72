"""The forms, sent as the pages have them."""

import pytest

from legajo.server.pages.routing import PAGE_SIZE
from tests.server.pages.filling import FILE_NAME, HANDBOOK, LISTS, fill


def test_all_that_needs_attention_is_settled_in_place(ws, clock, visitor):
    fill(ws, clock, "")
    memory = ws.memory
    visitor.open("/attention?department=legal")
    visitor.send("review_decision", outcome="Clients liked it", as_expected="yes")
    assert visitor.response.url.raw_path == b"/attention?department=legal"
    assert visitor.said("status") == "Review saved."
    assert memory.get_decision(1).as_expected is True
    visitor.send("approve_revision")
    assert memory.list_playbooks()[0].version == 2
    for action, typed in (("accept_lesson", {}), ("resolve_event", {"resolution": "Filed it next day"})):
        assert visitor.forms(action)
        for _ in visitor.forms(action):
            visitor.send(action, **typed)
    assert memory.get_event(1).resolution == "Filed it next day"
    visitor.send("add_texts", answer="Staff park in the yard.")
    assert "Staff park in the yard." in ws.search("Where do staff park?", bases="legal")[0].text
    assert f"{FILE_NAME}.pdf" in visitor.text
    visitor.send("forget")
    visitor.open("/review").send("finish_task", success="yes").open("/attention")
    assert "Nothing needs attention" in visitor.text


def test_a_refused_form_is_open_with_its_error_and_what_was_typed(ws, visitor):
    typed = {"decision": "Bill monthly", "context": "Cash is short", "reversibility": "irreversible"}
    visitor.open("/decisions").send("log_decision", review_date="some day", **typed)
    (form,) = visitor.forms("log_decision")
    assert visitor.status == 422
    assert "open" in form.getparent().attrib
    assert "some day" in form.xpath("string(.//*[@role='alert'])")
    assert {name: form.fields[name].strip() for name in typed} == typed
    visitor.send("log_decision", review_date="2026-09-01")
    assert ws.memory.get_decision(1).reversibility == "irreversible"


def test_a_note_is_written_compared_deleted_and_restored(ws, visitor):
    visitor.open("/notes").send("write_semantic", name="Año & día #1", department="Legal", content="One\r\nTwo")
    (note,) = ws.memory.list_notes("legal")
    assert note.content == "One\nTwo"
    visitor.send("write_semantic", content="One\nThree").open("/notes/history", params={"ref": note.ref})
    assert visitor.page.xpath("//del/text() | //ins/text()") == ["-Two", "+Three"]
    assert (
        visitor.open("/notes").send("write_semantic", name="año & día #1", department="legal", content="Another").status
        == 409
    )
    visitor.open("/notes/show", params={"ref": note.ref}).send("delete_note")
    assert ws.memory.list_notes() == []
    visitor.open("/notes/history", params={"ref": note.ref, "version": 1}).send("restore_note")
    assert ws.memory.read_note(note.name).content == "One\nTwo"


def test_a_playbook_is_written_edited_rolled_back_and_pinned(ws, visitor):
    visitor.open("/playbooks").send("save_playbook", name="../Alta", steps="Sign\r\n\r\nFile", department="Legal")
    visitor.send("save_playbook", steps="Sign\nCheck\nFile").send("roll_back_playbook").send("pin_playbook")
    (playbook,) = ws.memory.list_playbooks(department="legal")
    assert (playbook.steps, len(playbook.versions), playbook.pinned) == (["Sign", "File"], 2, True)
    visitor.send("unpin_playbook")
    assert not ws.memory.list_playbooks()[0].pinned


def test_a_lesson_charts_each_move_of_its_confidence(ws, clock, visitor):
    visitor.open("/lessons").send("add_lesson", lesson="Short offers win", evidence="Acme")
    expected = [ws.memory.get_lesson(1).confidence]
    for evidence, supports in (("Globex", "yes"), ("Initech", "no")):
        clock.advance(days=1)
        visitor.send("update_lesson_confidence", evidence=evidence, supports=supports)
        expected.append(ws.memory.get_lesson(1).confidence)
    assert expected[0] < expected[1] > expected[2]
    assert visitor.page.xpath("//figure//td/text()") == [f"{value:.2f}" for value in expected]


def test_a_task_shows_its_brief_and_findings_and_takes_an_outcome(ws, visitor):
    ws.memory.save_playbook("Draft an offer", "", ["Confirm the price list"])
    task = ws.start_task("Draft an offer")
    verdict = ws.submit_attempt(task.id, "It costs little [4].", sources={})
    visitor.open(f"/tasks/{task.id}")
    assert "Confirm the price list" in visitor.text
    assert verdict.findings[0].message in visitor.text
    assert visitor.page.xpath("//mark/text()") == ["[4]"]
    visitor.send("finish_task", success="no", resolution="Give the price")
    assert (ws.get_task(task.id).status, ws.get_task(task.id).resolution) == ("failed", "Give the price")


def test_a_base_takes_good_files_names_the_bad_and_is_deleted(ws, visitor):
    files = [("files", ("handbook.md", HANDBOOK.encode())), ("files", ("scan.pdf", b"No PDF"))]
    visitor.open("/bases").send("upload", files=files, base="Staff")
    assert visitor.said("status").startswith("Added: handbook.md. scan.pdf could not be read.")
    visitor.send("save_base", description="Rules for staff", department="people")
    (base,) = ws.list_bases()
    assert (base.documents, base.failed, base.department, base.description) == (1, 1, "people", "Rules for staff")
    visitor.send("remove_base")
    assert ws.list_bases() == []


def test_the_policy_form_saves_what_is_set_and_keeps_the_rest(ws, visitor):
    ws.save_base("laws")
    ws.save_agent("help", {"max_tool_errors": 9, "search": {"rerank": False, "max_passages": 12}})
    policy = {"search.count.default": "8", "search.threshold.min": "0,2", "search.max_passages": "", "bases": "laws"}
    visitor.open("/agents/show?name=help").send("save_agent", **policy, **{"search.count.max": "4"})
    assert "The usual count is over the highest count" in visitor.said("alert")
    visitor.send("save_agent", **{"search.count.max": "10"})
    saved = ws.get_agent("help")
    assert saved.given["search"] == {"rerank": False, "count": {"default": 8, "max": 10}, "threshold": {"min": 0.2}}
    assert (saved.settings.bases, saved.settings.max_tool_errors) == (["laws"], 9)
    assert visitor.open("/agents").send("save_agent", name="Help").status == 409
    visitor.open("/agents/show?name=default").send("save_agent", persona="Brief")
    assert ws.get_agent("default").every_base


def test_paging_reaches_each_event_once_and_keeps_the_filter(ws, visitor):
    for number in range(PAGE_SIZE + 3):
        ws.memory.log_event("call", "", f"Call {number}")
    ws.memory.log_event("meeting", "", "A meeting")
    titles = "//ol//a[@class='title']/text()"
    seen = visitor.open("/events?type=call").page.xpath(titles)
    seen += visitor.open(visitor.page.xpath("//a[@rel='next']/@href")[0]).page.xpath(titles)
    assert seen == [f"Call {number}" for number in reversed(range(PAGE_SIZE + 3))]
    assert not visitor.page.xpath("//a[@rel='next']")


def test_what_an_operation_warns_of_is_shown_once(visitor):
    visitor.open("/events").send("log_event", type="note", description="The key is sk-ant-api03-" + "aB3x" * 10)
    assert "[secret removed]" in visitor.said("status")
    assert visitor.open("/events").said("status") == ""


@pytest.mark.parametrize("value", ["x", "-1", "1e99", "nan", "\x00", "9" * 400], ids=lambda value: repr(value[:5]))
def test_a_mistyped_address_gets_a_page_and_no_failure(ws, visitor, value):
    ws.memory.write_semantic("a.md", "A")
    ws.add_texts("staff", {"a.md": "A"})
    names = ("page", "significance", "since", "version", "against", "start", "end", "offset", "limit", "threshold")
    shown = ["/notes/history?ref=a.md", "/documents/show?ref=a.md", "/search?q=a&mode=keyword&rerank=no"]
    for path in [*LISTS, *shown]:
        for name in names if path in shown else names[:3]:
            address = visitor.http.base_url.join(path).copy_add_param(name, value)
            assert visitor.open(address).status < 500, (path, name)
    for kind in ("events", "notes", "playbooks", "bases", "documents", "agents"):
        assert visitor.open(f"/{kind}/show", params={"ref": value, "name": value}).said("alert"), kind
