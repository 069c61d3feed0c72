"""History, superseding and expiry."""

import pytest

from legajo import Caller
from legajo.errors import InvalidInput, LegajoWarning, NotFound


def remember(memory, kind, name, text):
    if kind == "event":
        return f"event:{memory.log_event('fact', '', text, 8)}"
    if kind == "lesson":
        return f"lesson:{memory.add_lesson(text, [])}"
    if kind == "decision":
        return f"decision:{memory.log_decision('', [], text, '')}"
    if kind == "note":
        memory.write_semantic(name, text)
        return f"note:{name}.md"
    memory.save_playbook(name, text, ["Call"])
    return f"playbook:{name}"


each_kind = pytest.mark.parametrize("kind", ["event", "note", "playbook", "lesson", "decision"])


def test_history_tells_who_when_before_and_after(ws, memory, clock):
    event_id = memory.log_event("error", "", "It broke", resolution="Restart")
    clock.advance(days=1)
    ws.acting_as(Caller("ana")).memory.resolve_event(event_id, "Patch it")
    created, _, changed = memory.history(f"event:{event_id}")
    assert (created.action, created.before, created.after["description"]) == ("created", None, "It broke")
    assert (changed.author, changed.at) == ("ana", clock.now)
    assert (changed.before["resolution"], changed.after["resolution"]) == ("Restart", "Patch it")


@each_kind
def test_a_superseded_memory_leaves_search_and_stays_in_history(memory, found, kind):
    old, new = remember(memory, kind, "a", "the contact is Ana"), remember(memory, kind, "b", "the contact is Luis")
    assert found("contact") == {old, new}
    memory.supersede(old, new)
    assert found("contact") == {new}
    assert [change.action for change in memory.history(old)] == ["created", "superseded"]
    memory.supersede(old, None)
    assert found("contact") == {old, new}


@each_kind
def test_a_memory_holds_through_its_last_day(memory, found, clock, kind):
    ref = remember(memory, kind, "a", "summer discount")
    memory.expire(ref, "2 de junio de 2026")
    clock.advance(days=1, hours=14, minutes=59)
    assert found("discount") == {ref}
    clock.advance(minutes=1)
    assert found("discount") == set()
    assert memory.get_recent_events() + memory.list_notes() + memory.list_playbooks() + memory.get_lessons() == []
    memory.expire(ref, None)
    assert found("discount") == {ref}


def test_a_brief_has_only_what_holds(ws, memory):
    old = memory.log_event("fact", "", "The contact at Acme is Ana", 8)
    memory.log_event("fact", "", "The contact at Acme is Luis", 8, supersedes=f"event:{old}")
    memory.log_event("fact", "", "The contact at Acme is away, ask Marta", 8, valid_until="2026-05-31")
    brief = str(ws.brief("Write to the contact at Acme"))
    assert [name for name in ("Ana", "Luis", "Marta") if name in brief] == ["Luis"]


def test_similar_facts_both_stay_current(memory, found):
    refs = {remember(memory, "event", "", text) for text in ("Ana works at Acme", "Ana runs Acme's billing")}
    assert found("Ana Acme") == refs


def test_a_superseding_write_can_be_retried_after_it_was_itself_superseded(memory, found):
    ana = memory.log_event("fact", "", "contact Ana")
    luis = memory.log_event("fact", "", "contact Luis", key="k", supersedes=f"event:{ana}")
    marta = memory.log_event("fact", "", "contact Marta", supersedes=f"event:{luis}")
    assert memory.log_event("fact", "", "contact Luis", key="k", supersedes=f"event:{ana}") == luis
    assert found("contact") == {f"event:{marta}"}


def test_going_back_to_an_earlier_lesson(memory):
    ana = memory.add_lesson("Ask Ana", [])
    luis = memory.add_lesson("Ask Luis", [], supersedes=f"lesson:{ana}")
    with pytest.warns(LegajoWarning, match=f"superseded by lesson:{luis}"):
        memory.add_lesson("Ask Ana", [])
    memory.add_lesson("Ask Ana", [], supersedes=f"lesson:{luis}")
    assert [lesson.id for lesson in memory.get_lessons()] == [ana]


def test_writing_to_an_expired_note_warns_and_a_new_one_of_its_name_holds(memory):
    memory.write_semantic("offer", "spring")
    memory.expire("note:offer", "2026-05-01")
    with pytest.warns(LegajoWarning, match="held until 2026-05-01"):
        memory.write_semantic("offer", "summer")
    memory.delete_note("offer")
    memory.write_semantic("offer", "autumn")
    assert [note.content for note in memory.list_notes()] == ["autumn"]


def test_a_successor_must_hold_for_all_who_saw_the_old_memory(memory):
    first, second, third = (remember(memory, "event", "", text) for text in "abc")
    memory.supersede(second, third)
    narrower = f"event:{memory.log_event('fact', 'legal', 'd')}"
    deleted = remember(memory, "note", "gone", "e")
    memory.delete_note("gone")
    refusals = {first: "itself", second: "itself superseded", narrower: "Not all who see", deleted: "was deleted"}
    for new, message in refusals.items():
        with pytest.raises(InvalidInput, match=message):
            memory.supersede(first, new)


@pytest.mark.parametrize(
    ("ref", "error"),
    [("12", InvalidInput), ("thing:1", InvalidInput), ("event:", InvalidInput)]
    + [(ref, NotFound) for ref in ("event:x", "event:²", "event:" + "9" * 30, "note:a", "task:1", "document:a/b")],
)
def test_a_wrong_ref_is_explained(memory, ref, error):
    with pytest.raises(error):
        memory.history(ref)


@each_kind
def test_text_with_no_spaces_is_found_in_each_layer(memory, found, kind):
    ref = remember(memory, kind, "a", "明日は東京で会議")
    assert found("会議") == {ref}


def test_saving_an_expired_playbook_warns_that_it_is_not_shown(memory):
    memory.save_playbook("Alta", "", ["a"], "legal")
    memory.expire("playbook:legal/alta", "2026-01-01")
    with pytest.warns(LegajoWarning, match="held until 2026-01-01"):
        memory.save_playbook("Alta", "", ["b"], "legal")
