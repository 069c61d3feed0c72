import pytest

from legajo import Caller
from legajo.errors import Forbidden, InvalidInput, NotFound, collecting

READS_BY_NAME = {
    "get_event": (1,),
    "read_note": ("legal/a",),
    "note_versions": ("legal/a",),
    "diff_note": ("legal/a",),
    "get_playbook": ("a",),
    "get_lesson": (1,),
    "get_decision": (1,),
    "history": ("event:1",),
}
CHANGES = {
    "resolve_event": (1, "x"),
    "restore_note": ("legal/a", 1),
    "delete_note": ("legal/a",),
    "update_lesson_confidence": (1, "x"),
    "review_decision": (1, "x", True),
    "supersede": ("event:1", "lesson:1"),
    "expire": ("playbook:legal/a", "2026-01-01"),
}
ADDITIONS = {
    "log_event": ("info", "legal", "x"),
    "write_semantic": ("LEGAL/a", "x"),
    "save_playbook": ("a", "", ["x"], "legal"),
    "add_lesson": ("x", [], "legal"),
}
OUTCOME = {"record_playbook_outcome": ("a", True)}
LISTINGS = (
    "get_recent_events list_notes load_all_semantic list_playbooks get_lessons list_decisions get_pending_reviews"
)


def fill(memory):
    memory.log_event("error", "legal", "marker", 9)
    memory.write_semantic("legal/a", "marker")
    memory.save_playbook("a", "marker", ["marker"], "legal")
    memory.add_lesson("marker", "marker", "legal")
    memory.log_decision("marker", [], "marker", "marker", review_date="2026-01-01", department="legal")


def view(ws, department, role="agent"):
    return ws.acting_as(Caller("someone", role, (department,)))


def refusals(memory, calls, error):
    messages = {}
    for name, arguments in calls.items():
        with pytest.raises(error) as raised:
            getattr(memory, name)(*arguments)
        messages[name] = str(raised.value)
    return messages


@pytest.mark.parametrize("department", ["ventas", "", "legales", "leg%"])
def test_another_departments_memory_looks_as_if_it_did_not_exist(ws, memory, found, department):
    outsider, calls = view(ws, department), READS_BY_NAME | CHANGES | OUTCOME
    when_empty = refusals(outsider.memory, calls, NotFound)
    fill(memory)
    assert refusals(outsider.memory, calls, NotFound) == when_empty
    for listing in LISTINGS.split():
        assert getattr(memory, listing)()
        assert not getattr(outsider.memory, listing)()
        assert not getattr(memory, listing)(department=department)
        with pytest.raises(Forbidden):
            getattr(outsider.memory, listing)(department="legal")
    assert (len(found("marker")), found("marker", outsider)) == (5, set())
    assert outsider.find("marker", mode="keyword", rerank=False, threshold=1).nearest is None
    refusals(outsider.memory, ADDITIONS, Forbidden)


def test_a_brief_holds_only_what_the_department_sees(ws, memory):
    fill(memory)
    assert view(ws, "legal").brief("marker").items
    assert view(ws, "ventas").brief("marker").items == ws.brief("marker", department="ventas").items == []


def test_a_department_reads_those_above_it_and_changes_only_its_own(ws, memory, found):
    fill(memory)
    acme = view(ws, "Legal/Acme")
    assert len(found("marker", acme)) == 5
    refusals(acme.memory, CHANGES | ADDITIONS, Forbidden)
    with pytest.raises(Forbidden):
        acme.memory.log_event("info", "legal/acme", "x", supersedes="event:1")
    with pytest.raises(Forbidden):
        acme.memory.log_decision("", [], "x", "")
    own = acme.memory.log_event("info", "legal/acme", "private")
    assert found("private", acme) == {f"event:{own}"}
    assert found("private", view(ws, "legal/globex")) == found("private", view(ws, "legal")) == set()


def test_a_reader_reads_and_changes_nothing(ws, memory):
    fill(memory)
    reader = view(ws, "legal", "reader").memory
    for name, arguments in READS_BY_NAME.items():
        assert getattr(reader, name)(*arguments)
    writes = CHANGES | ADDITIONS | OUTCOME | {"log_decision": ("", [], "x", "")}
    assert all("role agent" in message for message in refusals(reader, writes, Forbidden).values())


def test_pruning_needs_an_admin_and_keeps_to_their_departments(ws, memory):
    for department in ("", "legal", "ventas"):
        memory.log_event("info", department, "old", 1, at="2020-01-01")
    with pytest.raises(Forbidden, match="role admin"):
        view(ws, "legal").memory.prune_old_events()
    assert view(ws, "legal", "admin").memory.prune_old_events() == 1
    assert {event.department for event in memory.get_recent_events(min_significance=1)} == {"", "ventas"}


@pytest.mark.folder_only
def test_a_warning_does_not_name_another_departments_note(ws, root, found):
    (root / "notes/legal").mkdir()
    (root / "notes/legal/marker.md").write_bytes(b"a" * 20_000_001)
    with collecting() as notices:
        view(ws, "ventas").memory.list_notes()
        found("a", view(ws, "ventas"))
    assert "marker" not in str(notices)


def test_an_unknown_role_is_refused():
    with pytest.raises(InvalidInput, match="Roles: reader, agent, admin"):
        Caller("someone", "root")


def test_only_the_departments_that_a_caller_sees_are_listed(ws, memory):
    fill(memory)
    memory.log_event("info", "", "for everyone")
    ws.save_base("prices", department="ventas")
    assert memory.list_departments() == ["legal", "ventas"]
    assert view(ws, "legal/acme").memory.list_departments() == ["legal", "legal/acme"]
