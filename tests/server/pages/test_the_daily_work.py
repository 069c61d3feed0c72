"""In Chromium: reviewing, briefs, rules, the proof, removing, keys and the first run."""

import csv

import pytest

from legajo.server.pages.formatting import url
from tests.server.pages.using import drawer, press, said, send, shown

pytestmark = pytest.mark.browser


def unreviewed(firm, team, description, output, **more):
    task = firm.start_task(description, department=team, **more)
    return firm.finish_task(task.id, True, output=output, reviewed=False).id


def corrected(firm, team, description, correction, output=None, **more):
    task = firm.start_task(description, department=team, **more)
    return firm.finish_task(task.id, False, correction, output=output).id


def test_one_correction_in_the_queue_reaches_the_next_brief_and_the_gate(firm, team, tab):
    good = unreviewed(firm, team, "Thank a client", "Thank you for your order.")
    bad = unreviewed(firm, team, "Quote a course", "Our cheap course is 900 euros.")
    tab.goto(url("/review", department=team))
    assert "Our cheap course is 900 euros." in shown(tab, "article")
    press(tab, "Correct")
    assert said(tab, "alert").startswith("Write what was wrong")
    tab.locator("[name=resolution]").first.fill('Never use the word "cheap". Travel is charged separately.')
    press(tab, "Correct")
    assert tab.locator(".effect .title").all_inner_texts() == [
        'Never use the word "cheap".',
        "Travel is charged separately.",
    ]
    assert firm.check("A cheap workshop.", department=team).passed
    press(tab, "Have the gate check it")
    assert not firm.check("A cheap workshop.", department=team).passed
    press(tab, "See the brief for this task now")
    assert "Travel is charged separately." in shown(tab, ".told")
    tab.go_back()
    press(tab, "Approve")
    assert "Nothing to review" in shown(tab)
    assert [(task.status, task.reviewed) for task in map(firm.get_task, (good, bad))] == [
        ("succeeded", True),
        ("failed", True),
    ]


def test_the_brief_says_why_each_item_is_there_and_what_was_left_out(firm, team, tab):
    own, other = (
        firm.memory.add_lesson(f"Write offers in {language}.", [], team, about=client)
        for client, language in (("Acme", "French"), ("Globex", "German"))
    )
    tab.goto(url("/brief", department=team))
    tab.get_by_label("Task", exact=True).fill("Write an offer for Acme")
    press(tab, "Show the brief")
    assert f"It is about this client lesson:{own}" in shown(tab, ".told")
    assert f"lesson:{other} It is about another client" == shown(tab, ".left-out")
    assert firm.list_tasks(department=team) == []


def test_rules_are_listed_by_client_and_withdrawn(firm, team, tab):
    firm.memory.add_lesson("Sign with your full name.", [], team)
    corrected(firm, team, "Write an offer", "Address them formally, by surname.", about="Acme")
    firm.memory.add_lesson("Invoice in pounds.", [], team, about="Initech")
    tab.goto(url("/rules", department=team))
    assert {"For every client", "Initech"} <= set(tab.locator("main h2").all_inner_texts())
    with tab.expect_navigation():
        tab.get_by_label("Client").select_option("Initech")
    assert shown(tab, ".list .title") == "Invoice in pounds."
    press(tab, "Withdraw")
    assert "no longer given this" in shown(tab, ".banner.warn")
    assert "pounds" not in firm.brief("Invoice Initech", department=team).text
    tab.goto(url("/rules", department=team))
    press(tab, "Address them formally, by surname.")
    assert "The task that was corrected Write an offer" in shown(tab)


def test_a_replaced_rule_is_shown_and_the_choice_can_be_changed(firm, team, tab):
    corrected(firm, team, "Quote a course", "The discount is always 10%.")
    corrected(firm, team, "Quote a course", "The discount is always 15%.")
    tab.goto(url("/rules", department=team))
    assert shown(tab, ".list .title") == "The discount is always 15%."
    press(tab, "Replaced and settled")
    assert shown(tab, ".replaced") == "The discount is always 10%."
    for button, is_told in (("Both hold", True), ("The newer replaces the older", False)):
        press(tab, button)
        assert ("10%" in firm.brief("Quote a course", department=team).text) == is_told


def test_a_proposed_check_shows_what_it_rejects_and_is_edited_and_removed(firm, team, tab):
    corrected(firm, team, "Quote a course", 'Never use the word "cheap".', "A cheap course.")
    tab.goto(url("/rules", department=team, view="proposed"))
    assert "it rejects 1 corrected and 0 approved" in shown(tab, ".check")
    press(tab, "Have the gate check it")
    press(tab, "Checked by the gate")
    press(tab, 'Never use the word "cheap".')
    send(tab, "Edit the check", must_not_contain="cheap\nbargain")
    assert not firm.check("A bargain.", department=team).passed
    press(tab, "Stop checking")
    assert firm.check("A cheap bargain.", department=team).passed


def test_wording_is_edited_in_place(firm, team, tab):
    event = firm.memory.log_event("error", team, "The sever fell", resolution="Restated it")
    tab.goto(f"/events/{event}")
    send(tab, "Edit the event", description="The server fell")
    send(tab, "Edit the resolution", resolution="Restarted it")
    assert (firm.memory.get_event(event).description, firm.memory.get_event(event).resolution) == (
        "The server fell",
        "Restarted it",
    )
    lesson = firm.memory.add_lesson("Shrot offers win", ["Acme"], team)
    tab.goto(f"/lessons/{lesson}")
    send(tab, "Edit", lesson="Short offers win")
    assert (firm.memory.get_lesson(lesson).lesson, firm.memory.get_lesson(lesson).evidence) == (
        "Short offers win",
        ["Acme"],
    )


def test_a_decisions_review_moves_what_it_is_linked_to(firm, team, tab):
    lesson = firm.memory.add_lesson("Clients prefer monthly bills", [], team)
    firm.memory.save_playbook("Billing", "", ["Bill"], team)
    tab.goto(url("/decisions", department=team))
    send(tab, "Record a decision", decision="Bill monthly", grounds=f"lesson:{lesson}")
    send(tab, "Link to lessons and playbooks", grounds=f"playbook:{team}/billing")
    send(tab, "Review", outcome="Clients left", as_expected="no")
    assert firm.memory.get_lesson(lesson).confidence < 0.5
    assert firm.memory.get_playbook("Billing", team).flag


def test_a_deleted_note_is_listed_and_restored(firm, team, tab):
    firm.memory.write_semantic(note := f"{team}/old.md", "Forty")
    firm.memory.delete_note(note)
    tab.goto(url("/notes", department=team))
    for step in ("Deleted or expired", note, "Restore version 1"):
        press(tab, step)
    assert firm.memory.read_note(note).content == "Forty"


def test_a_document_a_record_and_all_that_mentions_a_person_are_forgotten(firm, team, tab):
    firm.add_texts(
        team, {"a.md": "Old prices", "b.md": "Oriol Puig's contract", "c.md": "Hours"}, department=team, wait=False
    )
    mistake, *_ = (firm.memory.log_event("call", team, text) for text in ("A mistake", "Called ORIOL PUIG", "Lunch"))
    tab.goto(url("/documents/show", ref=f"document:{team}/a.md"))
    send(tab, "Remove…")
    assert (said(tab), shown(tab, "h1")) == (f"Deleted for good: document:{team}/a.md.", team)
    tab.goto(f"/events/{mistake}")
    send(tab, "Forget…")
    tab.goto("/forget")
    tab.get_by_label("Name").fill("oriol puig")
    press(tab, "Find")
    assert "2 records mention it" in shown(tab)
    late = firm.memory.log_event("call", team, "Oriol Puig rang back")
    send(tab, "Forget all of it…")
    assert f"+Ref: event:{late}" in said(tab, "alert")
    send(tab, "Forget all of it…")
    assert [event.description for event in firm.memory.get_recent_events(department=team)] == ["Lunch"]
    assert [document.path for document in firm.list_documents(team)] == ["c.md"]


def test_the_first_run_stays_until_the_first_task_and_ends_in_one(open_tab, ws):
    tab = open_tab(ws)
    tab.goto("/")
    press(tab, "Write a note")
    send(tab, "Write a note", name="Prices", content="A course costs 900 euros.")
    tab.goto("/")
    assert shown(tab, ".first-steps .done h3") == "Write down what everyone should know"
    press(tab, "Get a brief")
    tab.get_by_label("Task", exact=True).fill("Quote a course")
    press(tab, "Show the brief")
    press(tab, "Start this task")
    assert "A course costs 900 euros." in shown(tab, ".told")
    send(tab, "Give the outcome", output="It is 900 euros.", success="no", resolution="Always add VAT to a price.")
    assert "Agents are told: Always add VAT to a price." in shown(tab, ".effect")
    tab.goto("/")
    assert "Start here" not in shown(tab)


def test_the_overview_shows_first_tries_what_helped_and_what_stopped(open_tab, ws, clock):
    corrected(ws, "sales", "Quote a course", "Always add VAT to a quote.")
    clock.advance(days=65)
    for number in range(5):
        ws.finish_task(ws.start_task(f"Quote course {number}", department="sales").id, True)
    tab = open_tab(ws)
    tab.goto("/")
    chart = tab.locator("figure", has_text="Right first time")
    assert chart.locator("tbody tr > *").all_text_contents() == ["Jun 2026", "0%", "Jul 2026", "–", "Aug 2026", "100%"]
    assert (chart.locator("circle").count(), chart.locator(".trend").count()) == (2, 0)
    assert "Always add VAT to a quote. Right first time in 5 of the 5 tasks" in shown(tab)
    assert "Corrected once · 1 Jun 2026 · 5 tasks right since" in shown(tab)
    rows = list(csv.DictReader(tab.request.get("/report.csv").body().decode("utf-8-sig").splitlines()))
    assert "6" in [row["tasks_completed"] for row in rows]


def test_an_admin_makes_and_revokes_keys_and_a_mistyped_name_is_caught(serve, tab_at, ws):
    ws.memory.log_event("meeting", "legal", "Met Acme")
    ws.save_base("payroll", department="finance")
    admin, other = (tab_at(address, refusals=True) for address in [serve(ws)] * 2)
    admin.goto("/keys")
    send(admin, "Make the first key", name="Eva")
    send(admin, "New key", name="Ana", another="leagl")
    assert said(admin, "alert").endswith("Did you mean legal?")
    send(admin, "New key", another="Legal", bases="payroll")
    assert said(admin, "alert") == "The departments of this key have no base called payroll."
    drawer(admin, "New key").get_by_label("payroll").uncheck()
    send(admin, "New key")
    secret = shown(admin, ".secret")
    assert [(key.name, key.role, key.departments) for key in ws.list_keys()] == [
        ("Eva", "admin", None),
        ("Ana", "reader", ("legal",)),
    ]

    other.goto("/?department=legal")
    other.get_by_label("Key").fill(secret)
    press(other, "Log in")
    assert other.locator("select[name=department]").input_value() == "legal"
    assert "Keys" not in shown(other, "header.side")
    admin.goto("/keys")
    assert secret not in admin.content()
    send(admin, "Revoke…")
    other.reload()
    assert shown(other, "h1") == "Log in"


def test_what_would_be_refused_is_not_offered(open_tab, ws):
    for text in ("One", "Two"):
        ws.memory.write_semantic("everyones.md", text)
    ws.memory.save_playbook("Alta", "", ["Sign"], "legal")
    ws.memory.pin_playbook("Alta")
    ws.save_base("laws", department="legal")
    key, tab = ws.add_key("ana", "agent", departments=["legal"], bases=["laws"]), open_tab(ws)
    tab.goto("/login")
    tab.get_by_label("Key").fill(key.secret)
    press(tab, "Log in")
    for path, offered in (
        ("/notes/history?ref=everyones.md&version=1", []),
        ("/playbooks/show?ref=playbook:legal/alta", []),
        ("/bases", []),
        ("/notes", ["write_semantic"]),
    ):
        tab.goto(path)
        assert [field.input_value() for field in tab.locator("main [name=do]").all()] == offered, path
    assert drawer(tab, "Write a note").locator("option").all_inner_texts() == ["legal"]


def test_a_person_says_which_passage_answered_and_takes_it_back(firm, team, tab):
    firm.add_texts(team, {"a.md": "Receipts are sent\nwithin a month."}, department=team)
    tab.goto(url("/search", q="When do I hand in a ticket?", threshold=0, department=team, **{"in": f"base:{team}"}))
    for button, is_used in (("This answers it", True), ("This does not answer it", False)):
        press(tab, button)
        assert ("Used before" in shown(tab, ".signals")) == is_used


def test_forgetting_tells_the_rules_that_would_go_from_the_records_that_mention_a_person(firm, team, tab):
    corrected(firm, team, "Quote a gala", "Never give more than 5% discount.", "10% off. Attn. Marta Quiroga.")
    tab.goto(url("/forget", name="Marta Quiroga"))
    assert shown(tab, "main h2") == "1 record mentions it"
    assert "deleted too" in shown(tab, ".banner.warn")
    rows = tab.locator("main li").all_inner_texts()
    assert {("5% discount" in row, "Learned from them" in row) for row in rows} == {(False, False), (True, True)}


def test_the_lessons_show_which_one_a_newer_rule_has_replaced(firm, team, tab):
    corrected(firm, team, "Quote a course", "The discount is always 10%.")
    corrected(firm, team, "Quote a course", "The discount is always 15%.")
    tab.goto(url("/lessons", department=team))
    assert shown(tab, "main li:has(.badge:text-is('Replaced')) .title") == "The discount is always 10%."
    press(tab, "The discount is always 10%.")
    assert "no longer given this" in shown(tab, ".banner.warn")


def test_a_decision_that_is_due_says_what_it_was_about(firm, team, tab):
    firm.memory.log_decision(
        "A second van?", ["Buy", "Rent"], "Rent", "Cheaper", review_date="2020-01-01", department=team
    )
    tab.goto(url("/attention", department=team))
    assert "Rent A second van?" in shown(tab)


def test_an_admin_sees_the_whole_menu_on_a_small_laptop(open_tab, ws):
    key, tab = ws.add_key("Eva", "admin"), open_tab(ws, viewport={"width": 1280, "height": 600})
    tab.goto("/login")
    tab.get_by_label("Key").fill(key.secret)
    press(tab, "Log in")
    last = tab.get_by_role("link", name="Forget").bounding_box()
    assert last["y"] + last["height"] <= tab.locator("footer.side").bounding_box()["y"]
