"""In Chromium: ordinary work loses nothing, goes to the right department, and is shown as it is."""

import io
import zipfile

import pytest

from legajo import Caller
from legajo.server.pages.formatting import to_passage, url
from tests.server.pages.using import ask, changed, drawer, press, said, send, shown

pytestmark = pytest.mark.browser
CLAUSES = ["The crate measures 120*80*15 cm.", "3. The crate is paid first.", "7. The crate is insured.", "12. Done."]


def asked_by(firm, department, question):
    firm.acting_as(Caller("ana", "reader", (department,))).record_unanswered(question, agent="default")


def texts_of(firm, department):
    own = [base.name for base in firm.list_bases() if base.department == department]
    return [firm.read(document.ref).text for base in own for document in firm.list_documents(base)]


def word_file(paragraphs):
    space = "http://schemas.openxmlformats.org"
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    main = f'Id="r" Type="{space}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr(
            "_rels/.rels",
            f'<Relationships xmlns="{space}/package/2006/relationships"><Relationship {main}/></Relationships>',
        )
        file.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{space}/wordprocessingml/2006/main"><w:body>{body}</w:body></w:document>',
        )
    return content.getvalue()


def test_an_answer_goes_to_a_base_of_the_department_that_asked(firm, team, tab):
    firm.save_base("all staff")
    firm.save_base(f"{team} others", department=f"{team}x")
    asked_by(firm, team, "What is the bonus pool?")
    tab.goto(url("/attention", department=team))
    offered = drawer(tab, "Answer").locator("option").all_inner_texts()
    assert offered == [f"A new base, read by: {team}", "all staff, read by: Everyone"]
    send(tab, "Answer", answer="Nine per cent.")
    assert texts_of(firm, team) == ["# What is the bonus pool?\n\nNine per cent."]
    assert texts_of(firm, "") == []


def test_an_agent_with_its_own_list_of_bases_finds_the_answer(firm, team, tab):
    firm.save_agent(team, {"department": team})
    firm.record_unanswered("Where do staff park?", agent=team)
    tab.goto(url("/attention", department=team))
    send(tab, "Answer", answer="Staff park in the yard.")
    assert "in the yard" in firm.ask("Where do staff park?", agent=team).text


def test_answers_to_one_question_are_both_kept_and_spaces_are_refused(firm, team, tab):
    firm.save_base("all staff")
    for department in (team, f"{team}x"):
        asked_by(firm, department, "Who signs?")
        tab.goto(url("/attention", department=department))
        send(tab, "Answer", answer="   ")
        assert said(tab, "alert") == "Write the answer."
        send(tab, "Answer", answer=f"The head of {department}.", base="all staff")
    assert sorted(texts_of(firm, "")) == [f"# Who signs?\n\nThe head of {name}." for name in (team, f"{team}x")]
    firm.remove_base("all staff")


def test_a_question_that_finds_nothing_is_counted_once(firm, team, tab):
    firm.add_texts(team, {"a.md": "Receipts are sent within a month."}, department=team)
    firm.save_agent(team, {"department": team, "bases": [team], "search": {"threshold": {"min": 0.45}}})
    tab.goto(url("/chat", agent=team))
    ask(tab, "Which planet has rings?")
    assert [search.count for search in firm.list_unanswered(team)] == [1]


def test_a_new_base_is_the_chosen_departments_and_replaces_nothing(firm, team, tab):
    for content, refusal in ((b"First", ""), (b"Second", f"There is a base called {team}.")):
        tab.goto(url("/bases", department=team))
        send(tab, "New base", base=team.upper(), files=[("a.txt", content)])
        assert said(tab, "alert").startswith(refusal)
        assert texts_of(firm, team) == ["First"]


def test_an_upload_says_what_it_did_and_replaces_only_when_told(firm, team, tab):
    firm.save_base(team, department=team)
    firm.upload(team, "a.txt", b"One", wait=False)
    firm.upload(team, "b.txt", b"Same", wait=False)
    tab.goto(url("/bases/show", name=team))
    send(tab, "Upload files", files=[("c.txt", b"Mine"), ("c.txt", b"Yours")])
    assert said(tab, "alert").startswith("Two files are called c.txt.")
    files = [("a.txt", b"Two"), ("b.txt", b"Same"), ("c.txt", b"New"), ("d.pdf", b"No PDF")]
    send(tab, "Upload files", files=files)
    assert said(tab, "alert").startswith("The base already has a.txt,")
    assert texts_of(firm, team) == ["One", "Same"]
    send(tab, "Upload files", files=files, replace=True)
    assert shown(tab, ".banner:not(.warn)") == "Added: c.txt. Replaced: a.txt. Unchanged: b.txt."
    assert shown(tab, ".banner.warn").startswith("d.pdf could not be read.")


def test_a_new_playbook_or_note_does_not_take_anothers_place(firm, team, tab):
    firm.memory.save_playbook("Alta", "", ["Sign"], team)
    firm.memory.pin_playbook("Alta", team)
    firm.memory.write_semantic(f"{team}/prices", "Forty")
    tab.goto(url("/playbooks", department=team))
    send(tab, "Write a playbook", name="ALTA", steps="Other")
    assert said(tab, "alert").startswith("There is a playbook with that name.")
    assert tab.locator("[name=steps]").input_value() == "Other"
    tab.goto(url("/notes", department=team))
    send(tab, "Write a note", name="Prices", content="Fifty")
    assert said(tab, "alert").startswith("There is a note with that name.")
    assert firm.memory.get_playbook("Alta", team).steps == ["Sign"]
    assert firm.memory.read_note(f"{team}/prices").content == "Forty"


def test_a_date_or_a_colon_in_a_name_is_just_a_name(firm, team, tab):
    tab.goto(url("/notes", department=team))
    send(tab, "Write a note", name="Meeting 29/12/2026: budget", content="Agreed")
    assert shown(tab, "h1") == f"{team}/Meeting 29-12-2026- budget.md"
    assert [name for name in firm.memory.list_departments() if "meeting" in name] == []
    for department in (team, ""):
        tab.goto(url("/playbooks", department=department))
        send(tab, "Write a playbook", name="Playbook: despidos", steps="Carta")
        assert (shown(tab, "h1"), said(tab)) == ("Playbook: despidos", "Playbook saved.")
    send(tab, "Forget…")


def test_going_back_to_a_note_that_someone_has_saved_is_a_conflict(firm, team, tab):
    firm.memory.write_semantic(note := f"{team}/prices.md", "Basic: 40")
    tab.goto(url("/notes/show", ref=note))
    tab.locator("textarea").fill("Basic: 45")
    press(tab, "History")
    firm.memory.write_semantic(note, "Basic: 50")
    tab.go_back()
    assert tab.locator("textarea").input_value() == "Basic: 45"
    press(tab, "Save")
    assert shown(tab, "del") == "-Basic: 50"
    assert firm.memory.read_note(note).content == "Basic: 50"
    press(tab, "Save over version 2")
    assert firm.memory.read_note(note).content == "Basic: 45"
    assert tab.locator(".draft").count() == 0


def test_a_typed_resolution_stays_with_its_event(firm, team, tab):
    first = firm.memory.log_event("error", team, "The server fell")
    tab.goto(url("/events", department=team))
    drawer(tab, "Resolve").locator("textarea").fill("Restarted it")
    press(tab, "The server fell")
    firm.memory.log_event("error", team, "A payment bounced")
    tab.go_back()
    assert [box.input_value() for box in tab.locator("[name=resolution]").all()] == ["", "Restarted it"]
    press(tab, "Save resolution")
    assert firm.memory.get_event(first).resolution == "Restarted it"


def test_theme_and_language_keep_what_was_typed_until_it_is_discarded(team, tab):
    tab.goto(url("/lessons", department=team))
    drawer(tab, "Add a lesson").locator("[name=lesson]").fill("Short offers win")
    with tab.expect_response(lambda response: response.request.method == "POST"):
        tab.get_by_role("button", name="Dark").click()
    press(tab, "Español", tab.locator("footer"))
    assert tab.locator("html").get_attribute("data-theme") == "dark"
    assert tab.get_by_label("Lección", exact=True).input_value() == "Short offers win"
    tab.get_by_role("button", name="Descartar").click()
    tab.reload()
    assert tab.locator("[name=lesson]").input_value() == ""


def test_stale_steps_and_a_stale_pin_show_the_change(firm, team, tab):
    memory = firm.memory
    for steps in (["Sign"], ["Sign", "File"]):
        memory.save_playbook("Alta", "", steps, team)
    tab.goto(url("/playbooks/show", ref=f"playbook:{team}/alta"))
    memory.save_playbook("Alta", "", ["Sign", "Scan"], team)
    press(tab, "Pin version 2")
    assert changed(tab) == ["+Version: 3", "+Step: Scan"]
    assert not memory.get_playbook("Alta", team).pinned
    memory.save_playbook("Alta", "", ["Sign", "Post"], team)
    send(tab, "Edit", steps="Mine")
    assert changed(tab) == ["+Version: 4", "+Step: Post"]
    assert memory.get_playbook("Alta", team).steps == ["Sign", "Post"]
    send(tab, "Edit")
    assert memory.get_playbook("Alta", team).steps == ["Mine"]


def test_a_stale_resolution_shows_the_other_and_keeps_yours(firm, team, tab):
    event = firm.memory.log_event("error", team, "The server fell")
    for page, theirs in (("/events", "Restarted it"), ("/attention", "Replaced it")):
        firm.memory.resolve_event(event, None)
        tab.goto(url(page, department=team))
        firm.memory.resolve_event(event, theirs)
        send(tab, "Resolve", resolution="Waited")
        assert changed(tab) == [f"+Resolution: {theirs}"]
        assert "Waited" in tab.locator("main").text_content()
        assert firm.memory.get_event(event).resolution == theirs


def test_a_stale_review_of_a_decision_or_a_task_shows_the_change(firm, team, tab):
    decision = firm.memory.log_decision("", [], "Bill monthly", "", department=team)
    tab.goto(f"/decisions/{decision}")
    firm.memory.review_decision(decision, "Clients left", False)
    send(tab, "Review", outcome="Fine", as_expected="yes")
    assert changed(tab) == ["+Actual outcome: Clients left", "+Not as expected"]
    assert firm.memory.get_decision(decision).as_expected is False
    task = firm.start_task("Quote a course", department=team, memory=False)
    firm.finish_task(task.id, True, reviewed=False)
    tab.goto(url("/review", department=team))
    firm.finish_task(task.id, False, "billing")
    press(tab, "Approve")
    assert changed(tab) == ["+Failed", "+Correction: billing"]
    assert firm.get_task(task.id).status == "failed"


def test_a_stale_restore_or_agent_shows_the_change(firm, team, tab):
    for text in ("One", "Two"):
        firm.memory.write_semantic(note := f"{team}/a.md", text)
    tab.goto(url("/notes/history", ref=note, version=1))
    firm.memory.write_semantic(note, "Three")
    press(tab, "Restore version 1")
    assert (changed(tab), firm.memory.read_note(note).content) == (["+Three"], "Three")
    firm.save_agent(team, {"department": team})
    tab.goto(url("/agents/show", name=team))
    firm.save_agent(team, {"department": team, "search": {"count": {"max": 7}}})
    tab.get_by_label("Persona").fill("Brief")
    press(tab, "Save")
    assert (changed(tab), firm.get_agent(team).settings.persona) == (["+Highest count: 7"], "")


@pytest.mark.parametrize("kind", ["docx", "csv", "txt", "md"])
def test_a_file_is_shown_as_it_is_with_the_searched_words_marked(firm, team, tab, kind):
    firm.save_base(team, department=team)
    firm.upload(team, f"a.{kind}", word_file(CLAUSES) if kind == "docx" else "\n\n".join(CLAUSES).encode())
    tab.goto(url("/search", q="the crates", threshold=0, mode="keyword", rerank="no", **{"in": f"base:{team}"}))
    assert set(tab.locator(".hit mark").all_inner_texts()) == {"crate"}
    for selector in (".hit .prose", "article"):
        assert "120*80*15" in shown(tab, selector)
        if kind == "md":
            assert tab.locator(f"{selector} li").evaluate_all("items => items.map((item) => item.value)") == [3, 7, 12]
        else:
            assert all(clause in shown(tab, selector) for clause in CLAUSES)
        tab.goto(url("/documents/show", ref=f"document:{team}/a.{kind}"))


@pytest.mark.parametrize("button", ["Mark as checked", "Keep version 1"])
def test_a_failing_playbook_leaves_until_it_fails_again(firm, team, tab, button):
    memory = firm.memory
    memory.save_playbook("Supplier", "Register a supplier", ["Create the account"], team)
    if button == "Keep version 1":
        memory.log_event("error", team, "A supplier's payment bounced", resolution="Verify the bank account")
    for _ in range(6):
        memory.record_playbook_outcome("Supplier", False, team)
    tab.goto(url("/attention", department=team))
    press(tab, button)
    assert "Nothing needs attention" in shown(tab)
    memory.record_playbook_outcome("Supplier", False, team)
    tab.reload()
    assert "Playbooks to review" in shown(tab)


def test_a_new_description_keeps_the_record_of_a_step_of_several_lines(firm, team, tab):
    steps = ["Check:\n  - the name\n\n  - the address", "Sign"]
    firm.memory.save_playbook("Alta", "Old", steps, team)
    firm.memory.record_playbook_outcome("Alta", True, team)
    tab.goto(url("/playbooks/show", ref=f"playbook:{team}/alta"))
    send(tab, "Edit", description="New")
    playbook = firm.memory.get_playbook("Alta", team)
    assert (playbook.description, playbook.steps, playbook.version, playbook.successes) == ("New", steps, 1, 1)


def test_events_are_filtered_by_the_words_on_their_badge_and_the_filter_is_kept(firm, team, tab):
    firm.record_task("Quote a course", False, department=team)
    firm.memory.log_event("meeting", team, "Met Acme")
    tab.goto(url("/events", department=team))
    for typed in ("task failed", "Tarea fallida"):
        tab.locator(".filters [name=type]").fill(typed)
        press(tab, "Filter")
        assert shown(tab, ".timeline .title") == "Quote a course"
    press(tab, "Quote a course")
    press(tab, "← Events")
    assert shown(tab, ".timeline .title") == "Quote a course"
    press(tab, "Quote a course")
    press(tab, "Notes", tab.locator("header.side"))
    assert tab.locator("select[name=department]").input_value() == team


def test_what_has_expired_says_so_and_can_be_put_back(firm, team, tab):
    firm.memory.write_semantic(f"{team}/offer.md", "Half price")
    firm.memory.save_playbook("Offer", "", ["Halve it"], team)
    for kind, ref in (("note", f"note:{team}/offer.md"), ("playbook", f"playbook:{team}/offer")):
        firm.memory.expire(ref, "2020-01-31")
        tab.goto(url(f"/{kind}s/show", ref=ref))
        assert "It expired on 31 Jan 2020." in shown(tab, ".banner.warn")
        press(tab, "Put back in use")
        assert shown(tab, ".banner.warn") == ""


def test_a_link_to_a_passage_that_was_replaced_marks_nothing(firm, team, tab):
    text = "# Rules\n\n## Hours\n\nWe open at nine.\n\n## Notice\n\nNotice is {} days."
    firm.add_texts(team, {"a.md": text.format("fifteen")}, department=team)
    link = to_passage(firm.search("notice days", bases=team, threshold=0, mode="keyword", rerank=False)[0])
    tab.goto(link)
    assert "fifteen" in shown(tab, ".passage")
    for replacement in (text.format("seventy"), "Gone."):
        firm.add_texts(team, {"a.md": replacement}, wait=False)
        tab.reload()
        assert "has changed since this link was made" in shown(tab, ".banner.warn")
        assert shown(tab, ".passage") == ""


def test_each_line_of_evidence_counts_once(firm, team, tab):
    lesson = firm.memory.add_lesson("Short offers win", [], team)
    tab.goto(f"/lessons/{lesson}")
    send(tab, "Add evidence", evidence="Acme\nGlobex\nInitech", supports="yes")
    assert said(tab) == "3 pieces of evidence weighed."
    send(tab, "Add evidence", evidence="Acme", supports="yes")
    assert said(tab) == "1 piece was there already, and does not count again."
    assert firm.memory.get_lesson(lesson).evidence == ["Acme", "Globex", "Initech"]


def test_errors_and_findings_are_in_the_pages_language(firm, team, office, tab_at):
    tab = tab_at(office[1], refusals=True, locale="es-ES")
    firm.save_agent(team, {"department": team})
    tab.goto(url("/agents/show", name=team))
    tab.get_by_label("Cantidad habitual").fill("9")
    tab.get_by_label("Cantidad máxima").fill("4")
    press(tab, "Guardar")
    assert said(tab, "alert") == "La cantidad habitual es mayor que la cantidad máxima. Cambia una de las dos."
    task = firm.start_task("Presupuesto", department=team, memory=False)
    firm.submit_attempt(task.id, "Estimado [NOMBRE]: son 2 x 30 € = 70 €, como dice [4].", sources={})
    tab.goto(f"/tasks/{task.id}")
    for words in ("es un hueco sin rellenar", "las cifras dan 60", "No se recuperó nada: busca primero, o quita"):
        assert words in shown(tab, ".finding")
