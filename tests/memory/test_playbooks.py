import pytest

from legajo.errors import InvalidInput, NotFound


def test_a_new_playbook_is_a_draft_until_it_has_a_record(memory, clock):
    memory.save_playbook("Alta", "Nuevo cliente", ["Conflictos", "Encargo"], "legal")
    (draft,) = memory.list_playbooks()
    assert (draft.ref, draft["steps"], draft.draft, draft.last_used) == (
        "playbook:legal/alta",
        ["Conflictos", "Encargo"],
        True,
        None,
    )
    memory.record_playbook_outcome("alta", True)
    used = memory.get_playbook("alta")
    assert (used.draft, used.successes, used.failures, used.last_used) == (False, 1, 0, clock.now)


def test_playbooks_are_listed_by_successes_minus_failures(memory):
    for name, successes, failures in (("a", 12, 11), ("b", 45, 3), ("c", 5, 0)):
        memory.save_playbook(name, "", ["step"])
        for number in range(successes):
            memory.record_playbook_outcome(name, True)
            if number < failures:
                memory.record_playbook_outcome(name, False)
    listed = [(each.successes, each.failures, each.needs_review) for each in memory.list_playbooks()]
    assert listed == [(45, 3, False), (5, 0, False), (12, 11, True)]


def test_new_steps_make_a_version_and_the_old_one_keeps_its_record(memory):
    memory.save_playbook("alta", "first", ["a"])
    memory.record_playbook_outcome("alta", True)
    memory.save_playbook("ALTA", "reworded", ["a"])
    assert (memory.get_playbook("alta").version, memory.get_playbook("alta").successes) == (1, 1)
    memory.save_playbook("alta", "second", ["a", "b"])
    memory.record_playbook_outcome("alta", False, version=1)
    playbook = memory.get_playbook("alta")
    assert (playbook.version, playbook.steps, playbook.draft) == (2, ["a", "b"], True)
    assert [(each.successes, each.failures) for each in playbook.versions] == [(1, 1), (0, 0)]


def test_a_playbook_exports_as_markdown(memory):
    memory.save_playbook("Alta", "Nuevo cliente", ["Conflictos", "Encargo"])
    assert (
        memory.get_playbook("alta").to_markdown().startswith("# Alta\n\nNuevo cliente\n\n1. Conflictos\n2. Encargo\n")
    )


def test_a_name_that_two_departments_use_needs_the_department(memory):
    for department in ("legal", "ventas"):
        memory.save_playbook("alta", "", ["a"], department)
    with pytest.raises(InvalidInput, match="playbook:legal/alta"):
        memory.record_playbook_outcome("alta", True)
    memory.record_playbook_outcome("alta", True, "ventas")
    assert [(each.department, each.successes) for each in memory.list_playbooks()] == [("ventas", 1), ("legal", 0)]


def test_mistakes_are_named(memory):
    with pytest.raises(InvalidInput, match="at least one step"):
        memory.save_playbook("alta", "", [" "])
    memory.save_playbook("alta", "", ["a"])
    with pytest.raises(NotFound, match="Nearest: alta"):
        memory.record_playbook_outcome("atla", True)
    with pytest.raises(NotFound, match="no version 2"):
        memory.record_playbook_outcome("alta", True, version=2)
