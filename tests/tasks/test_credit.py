import pytest

from legajo.errors import LegajoWarning
from legajo.learning.contests import repeated_by
from legajo.upkeep import traces

LOST = ["I lost my card", "My card is lost", "I have lost my bank card", "My card got lost", "I can't find my card"]


def record(ws, name="letter"):
    playbook = ws.memory.get_playbook(name)
    return playbook.successes, playbook.failures


def best_answer(ws):
    return next(item.advice for item in ws.brief("Help, I lost my card").items if item.kind == "precedent")


def route(ws, message, answer, right):
    task = ws.task(message)
    task.submit(answer)
    return task.finish(answer == right, None if answer == right else right)


@pytest.fixture
def letters(ws):
    ws.memory.save_playbook("letter", "Write a letter to a client", ["Draft it", "Sign it"])
    ws.memory.save_playbook("backup", "Back up the server", ["Mount the disk"])
    return ws


def test_an_outcome_counts_once_and_a_corrected_one_replaces_it(letters):
    task = letters.task("Write a letter to Acme")
    task.finish(True)
    task.finish(True)
    assert record(letters) == (1, 0)
    task.finish(False, "Use the new address")
    assert task.finish(False).resolution == "Use the new address"
    assert record(letters) == (0, 1)
    [event] = letters.memory.get_recent_events()
    assert (event.resolution, event.links) == ("Use the new address", [task.ref, "playbook:letter"])


@pytest.mark.parametrize(
    ("said", "backups"),
    [({"playbook": "backup"}, 1), ({"used": ["playbook:backup"]}, 1), ({"playbook": ""}, 0), ({"used": []}, 0)],
)
def test_the_agent_can_say_that_it_followed_another_playbook_or_none(letters, said, backups):
    task = letters.task("Write a letter to Acme")
    task.finish(True, **said)
    task.finish(True)
    assert (record(letters), record(letters, "backup")) == ((0, 0), (backups, 0))


def test_credit_goes_to_the_version_that_the_brief_showed(letters):
    task = letters.task("Write a letter to Acme")
    letters.memory.save_playbook("letter", "Write a letter to a client", ["Dictate it"])
    task.finish(True)
    assert [version.successes for version in letters.memory.get_playbook("letter").versions] == [1, 0]


def test_six_failed_tasks_bring_a_revision_from_their_resolutions(letters):
    for number in range(6):
        letters.task(f"Write a letter to client {number}").finish(False, "Check the address in the CRM")
    playbook = letters.memory.get_playbook("letter")
    assert any("address in the CRM" in step for step in playbook.at_version(playbook.challenger).steps)


def test_a_holdout_task_has_no_memory_and_earns_no_credit(open_workspace):
    ws = open_workspace("[tasks]\nholdout = 0.999999999")
    ws.memory.save_playbook("letter", "Write a letter to a client", ["Draft it"])
    lesson = ws.memory.add_lesson("Sign each letter", ["May"])
    task = ws.task("Write a letter to Acme")
    assert (task.holdout, task.brief.items) == (True, [])
    assert task.finish(True, used=[f"lesson:{lesson}", "playbook:letter"]).credited == []
    assert record(ws) == (0, 0)


def test_only_the_memories_that_backed_the_answer_are_credited(ws):
    cards = route(ws, LOST[0], "cards", "cards")
    billing = route(ws, LOST[1], "billing", "billing")
    task = ws.task("I lost the card")
    assert {item.ref for item in task.brief.items} == {cards.ref, billing.ref}
    task.submit("Send it to billing.")
    assert task.finish(False).credited == [billing.ref]


def test_a_memory_that_keeps_misleading_sinks_and_rises_again_if_the_outcomes_are_corrected(ws):
    for text in ("Send the invoice by post", "Invoices go out through the portal"):
        ws.memory.add_lesson(text, ["May"])

    def first():
        return ws.brief("Send the invoice").items[0].ref

    assert first() == "lesson:1"
    tasks = [ws.task(f"Bill order {number}") for number in range(3)]
    for task in tasks:
        task.finish(False, used=["lesson:1"])
    assert first() == "lesson:2"
    for task in tasks:
        task.finish(True)
    assert first() == "lesson:1"


def test_an_unknown_ref_costs_a_notice_and_not_the_attempt(ws):
    task = ws.task("Send the invoice")
    with pytest.warns(LegajoWarning, match="names no memory"):
        task.submit("Sent.", used=["event:99", "nonsense"])
    assert task.finish(True).credited == []


def test_a_correction_reaches_the_brief_and_the_wrong_answer_does_not(ws):
    route(ws, LOST[0], "mortgages", "cards")
    text = str(ws.brief("Help, I lost my card"))
    assert "Correction: cards" in text
    assert "mortgages" not in text


def test_one_odd_outcome_does_not_overturn_the_precedents_and_a_few_in_a_row_do(ws):
    for message in LOST * 2:
        route(ws, message, "cards", "cards")
    route(ws, LOST[0], "cards", "It should go to security")
    assert best_answer(ws) == "cards"
    for message in LOST[1:3]:
        route(ws, message, "cards", "security")
    assert "security" in best_answer(ws)


def test_a_precedent_follows_the_event_of_its_outcome(ws):
    task = ws.task(LOST[0])
    task.finish(False)
    assert "Unresolved: I lost my card" in str(ws.brief("Help, I lost my card"))
    [event] = ws.memory.get_recent_events()
    ws.memory.resolve_event(event.id, "Block it first")
    assert task.record.resolution == "Block it first"
    assert [item.text for item in ws.brief("Help, I lost my card").items] == ["Block it first"]
    ws.memory.log_event("rule", "", "The app does that now", supersedes=event.ref)
    assert "Block it" not in str(ws.brief("Help, I lost my card"))


def test_advice_is_repeated_in_other_words_but_not_by_sharing_the_tasks():
    advice = {
        "a": "Ask the client for a copy of the signed deed before filing",
        "b": "File the appeal for the client with the Madrid court by courier",
        "c": "top up failed",
    }
    output = "The top up reverted. I will file the client's appeal in the Madrid court: we asked for signed deed copy."
    assert repeated_by(output, advice, "File the appeal for the client with the Madrid court") == ["a"]


def test_erasing_a_task_takes_its_events_and_its_copies_in_later_briefs(ws):
    first = route(ws, "I lost my card, says Zubizarreta", "cards", "cards")
    ws.finish_task(first.id, False, "security")
    later = route(ws, LOST[1], "security", "security")
    assert "Zubizarreta" in str(later.brief)
    with ws._writing() as tx:
        assert traces.tasks_told_by(tx.connection, [2]) == [first.id]
        assert traces.erase_tasks(tx, [first.id]) == ["task:1", "event:1", "event:2"]
    assert "Zubizarreta" not in ws.get_task(later.id).model_dump_json() + str(ws.brief(LOST[0]))
    assert ws.get_task(later.id).credited == []
