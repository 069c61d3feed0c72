import json
from datetime import timedelta

import pytest
from sqlalchemy import select

from legajo.core.access import Caller
from legajo.errors import Forbidden, InvalidInput
from legajo.storage.tables import metadata
from tests.scripted_model import ScriptedModel

FIX = "Ask for the tax number before invoicing"


def stored(ws, *, but=()):
    with ws._services.database.read() as connection:
        tables = (table for table in metadata.sorted_tables if table.name not in but)
        return {table.name: connection.execute(select(table)).all() for table in tables}


def recurring(memory, department="sales", clients=("Acme", "Globex", "Initech")):
    for number, client in enumerate(clients):
        text = f"Invoice {number} to {client} bounced: the tax number was missing"
        memory.log_event("error", department, text, resolution=FIX if number else None)


@pytest.fixture
def untidy(ws, clock):
    memory = ws.memory
    memory.log_event("call", "sales", "A routine call", 3)
    memory.log_event("deal", "sales", "A small deal", 4)
    memory.add_lesson("Mondays are slow", [], "sales")
    memory.save_playbook("fax", "", ["Dial"], "sales")
    memory.log_decision("Prices", [], "Raise prices", "", review_date=clock.now + timedelta(days=30))
    clock.advance(days=91)
    memory.add_lesson("Discounts close deals", [], "sales", 0.2)
    memory.save_playbook("mail", "", ["Write"], "sales")
    for text in ("The printer jammed.", "printer jammed"):
        memory.log_event("note", "sales", text)
    recurring(memory)
    return ws


def test_the_report_says_what_was_done(untidy):
    report = untidy.memory.consolidate()
    for section in (
        "Events pruned: 1\n",
        "Repeated events folded: 1\n- 1 into event:4\n",
        "Lessons deactivated: 1\n- lesson:2 (0.20) Discounts close deals\n",
        "Stale lessons flagged: 1\n- lesson:1 Mondays are slow\n",
        "Stale playbooks flagged: 1\n- playbook:sales/fax\n",
        f"Lessons proposed: 1\n- lesson:3 (3 failures) {FIX} (Recurring failure: Invoice 2",
        "Decisions due for review: 1\n- decision:1 (2026-07-01) Raise prices",
    ):
        assert section in report
    waiting = untidy.memory.needs_attention()
    assert [[item.ref for item in items] for _, items in waiting] == [
        *(["decision:1"], ["playbook:sales/fax"], [], ["lesson:3"], ["lesson:1"], ["event:5"], [], [])
    ]
    assert not any(items for _, items in untidy.memory.needs_attention(limit=0))


def test_a_dry_run_changes_nothing_and_foretells_the_real_one(untidy):
    before, foretold = stored(untidy), untidy.memory.consolidate(dry_run=True)
    assert stored(untidy) == before
    assert foretold.split("\n\n")[1:] == untidy.memory.consolidate().replace("lesson:3 ", "").split("\n\n")[1:]


def test_a_second_run_changes_nothing_more(untidy):
    untidy.memory.consolidate()
    once = stored(untidy, but=["facts"])
    untidy.memory.consolidate()
    assert stored(untidy, but=["facts"]) == once


def test_a_cleared_flag_stays_off_and_use_clears_a_stale_one(untidy, clock):
    memory = untidy.memory
    memory.consolidate()
    memory.clear_flag("lesson:1")
    memory.clear_flag("playbook:sales/fax")
    memory.consolidate()
    assert memory.get_lesson(1).flag is memory.get_playbook("fax").flag is None
    clock.advance(days=91)
    memory.consolidate()
    memory.record_playbook_outcome("fax", True)
    assert [playbook.name for playbook in memory.needs_attention().playbooks] == ["mail"]
    with pytest.raises(InvalidInput, match="no flag"):
        memory.clear_flag("decision:1")


def test_folded_events_keep_their_count_their_weight_and_their_rows(ws):
    for significance in (9, 5):
        ws.memory.log_event("note", "sales", "Se cayó el servidor", significance)
    ws.memory.consolidate()
    ws.memory.log_event("Note", "sales", "¡se cayó  el servidor!", 4)
    ws.memory.consolidate()
    assert [(event.id, event.repeats, event.significance) for event in ws.memory.get_recent_events()] == [(3, 3, 9)]
    assert [change.action for change in ws.memory.history("event:1")] == ["created", "folded"]


@pytest.mark.parametrize(
    "texts",
    [
        ("Pay the deposit", "Do not pay the deposit"),
        ("No pagar la fianza", "No, pagar la fianza"),
        ("The contact is Mario", "The contact is María"),
        ("Opened an office in La Palma", "Opened an office in Palma"),
        ("Peña signed", "Pena signed"),
        ("The limit is 5 mW", "The limit is 5 MW"),
        ("Revisa la campaña", "Revisa la campana"),
        ("Falta el capital", "Falta la capital"),
        ("Advertise in The Times", "Advertise in Times"),
        ("Ana pays Luis", "Luis pays Ana"),
        ("The fee is 1.500", "The fee is 1,500"),
        ("The fee is .5%", "The fee is 5%"),
        ("The balance is -40", "The balance is 40"),
        ("Escalate if > 40 €", "Escalate if < 40 €"),
        ("Ship from LA", "Ship from"),
    ],
)
def test_what_differs_in_meaning_is_never_folded(ws, texts):
    for text in texts:
        ws.memory.log_event("note", "sales", text)
        ws.memory.add_lesson(text, [])
    ws.memory.consolidate()
    assert len(ws.memory.get_recent_events()) == len(ws.memory.get_lessons()) == 2


@pytest.mark.parametrize("other", [{"department": "sales/acme"}, {"data": {"case": 2}}, {"resolution": "Restart"}])
def test_events_that_differ_in_more_than_their_text_stay_apart(ws, other):
    for fields in ({}, other):
        ws.memory.log_event(**{"event_type": "error", "department": "sales", "description": "Down", **fields})
    ws.memory.consolidate()
    assert len(ws.memory.get_recent_events()) == 2


def test_the_same_words_on_another_day_or_from_another_person_are_another_event(ws, clock):
    for _ in range(3):
        ws.memory.log_event("payment", "", "Acme paid the monthly fee")
        clock.advance(days=30)
    for name in ("ana", "luis"):
        ws.acting_as(Caller(name)).memory.log_event("approval", "", "Approved the budget")
    for key in ("order-1", "order-2"):
        ws.memory.log_event("order", "", "Acme ordered a box", key=key)
    ws.memory.consolidate()
    assert [event.repeats for event in ws.memory.get_recent_events()] == [1] * 7


def test_pruning_keeps_what_is_in_use(ws, clock):
    memory = ws.memory

    def minor(text, **more):
        return memory.log_event("note", "", text, 1, **more)

    idle, chain = minor("Idle"), minor("Superseded, and as idle")
    gone = [idle, chain, minor("Its successor", supersedes=f"event:{chain}")]
    resolved, edited, cited = minor("Resolved"), minor("Edited"), minor("Cited")
    old_price = memory.log_event("note", "", "The price is 5", 8)
    kept = [resolved, edited, cited, minor("Valid", valid_until="2099-01-01"), old_price]
    kept.append(minor("The price is 6", supersedes=f"event:{old_price}"))
    memory.add_lesson("It happens", f"See event:{cited}")
    ws.record_task("Quote a price", True, output="Six euros")
    clock.advance(days=100)
    memory.resolve_event(resolved, "Call them")
    memory.edit_event(edited, "Edited again")
    assert memory.prune_old_events() == len(gone)
    assert [memory.get_event(each).id for each in kept] == kept
    assert len(memory.get_recent_events(event_type="task_completed")) == 1


def test_folded_lessons_lose_no_evidence_and_count_none_twice(ws):
    memory = ws.memory
    first, second = memory.add_lesson("Check the totals", "a"), memory.add_lesson("Check totals!", "b")
    memory.add_lesson("Check totals", [], "legal")
    memory.update_lesson_confidence(first, ["c", "d"])
    memory.update_lesson_confidence(second, ["d", "e"], "f")
    memory.consolidate()
    (kept,) = memory.get_lessons(department="")
    assert (sorted(kept.evidence), kept.counter_evidence) == (list("abcde"), ["f"])
    assert (kept.confidence, len(memory.get_lessons())) == (pytest.approx(4 / 6), 2)


def test_failures_recur_within_one_department_and_one_topic(ws):
    recurring(ws.memory, "sales", ["Acme", "Globex"])
    recurring(ws.memory, "legal", ["Initech"])
    ws.memory.log_event("error", "sales", "The courier lost a parcel")
    assert "Lessons proposed: 0" in ws.memory.consolidate()


def test_repeats_folded_in_earlier_weeks_still_recur(ws):
    for proposed in (0, 0, 1, 0):
        ws.memory.log_event("error", "sales", "The courier lost a parcel")
        assert f"Lessons proposed: {proposed}" in ws.memory.consolidate()


def test_a_rejected_lesson_is_not_proposed_again(ws):
    recurring(ws.memory)
    ws.memory.consolidate()
    assert len(ws.memory.reject_lesson(1).evidence) == 3
    recurring(ws.memory, clients=["Hooli", "Stark"])
    assert "Lessons proposed: 0" in ws.memory.consolidate()
    assert ws.memory.needs_attention().proposed_lessons == []


@pytest.mark.parametrize(("answer", "said"), [("Get the tax number first.", "Get the tax"), (401, "could not word")])
def test_the_model_words_a_proposal_or_is_said_to_have_failed(open_workspace, answer, said):
    with ScriptedModel(answer) as model:
        ws = open_workspace(model.toml())
        recurring(ws.memory)
        assert said in ws.memory.consolidate()
        assert "Lessons proposed: 0" in ws.memory.consolidate()
    assert (len(model.requests), len(ws.memory.get_lessons(proposed=True))) == (1, 1)


def test_an_admin_of_one_department_touches_and_sees_no_other(untidy):
    before = stored(untidy)
    report = untidy.acting_as(Caller("ana", departments=("legal",))).memory.consolidate()
    assert (stored(untidy), "\n- " in report) == (before, False)
    with pytest.raises(Forbidden):
        untidy.acting_as(Caller("bot", "agent")).memory.consolidate()


def test_the_command_has_a_dry_run(ws, legajo):
    ws.memory.log_event("call", "", "A routine call", 1, at="2020-01-01")
    assert "Events pruned: 1" in json.loads(legajo("consolidate", "--dry-run", "--json").stdout)["report"]
    assert "Events pruned: 1" in legajo("consolidate").stdout
    assert ws.memory.get_recent_events(min_significance=0) == []
