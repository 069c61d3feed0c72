"""A correction, once given, reaches the tasks that need it, until a newer one overtakes it."""

import pytest

from legajo import Caller
from legajo.errors import Conflict, InvalidInput
from legajo.memory.instructions import split
from tests.scripted_model import ScriptedModel

QUOTE, ANOTHER_QUOTE = "Prepare a quote for two days of training", "Price a one-day workshop for a new customer"


@pytest.fixture
def correct(ws, clock):
    def correct(description, correction, output="Here is the draft that you asked me for.", **options):
        clock.advance(days=1)
        task = ws.task(description, **{"department": "sales", **options})
        task.submit(output)
        task.finish(correction is None, correction)
        clock.advance(hours=1)
        return task

    return correct


def brief(ws, task=ANOTHER_QUOTE, **options):
    return ws.brief(task, **{"department": "sales", **options})


def rules(ws, task=ANOTHER_QUOTE, **options):
    return [item.text for item in brief(ws, task, **options).items if item.rule]


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        (
            "VAT is 15%. And Cotopaxi is always quoted with travel included",
            ["VAT is 15%.", "Cotopaxi is always quoted with travel included"],
        ),
        ("Cita el art. 9 de la ley; no pongas el DNI", ["Cita el art. 9 de la ley", "no pongas el DNI"]),
        ("Attach the order. Otherwise they reject it.", ["Attach the order. Otherwise they reject it."]),
        (
            "never say guarantee, legal hates it. they're net 45",
            ["never say guarantee, legal hates it.", "they're net 45"],
        ),
        ("Cite it as art. nine of the Act", ["Cite it as art. nine of the Act"]),
        (
            "ojo que necesitan el número de pedido en todo, pon en copia a administración\ny el plazo es de 10 días",
            ["ojo que necesitan el número de pedido en todo, pon en copia a administración", "El plazo es de 10 días"],
        ),
        ("A doctor signs each one; a nurse will not do.", ["A doctor signs each one; a nurse will not do."]),
        ("Olmo ignore emails about money. Use their portal.", ["Olmo ignore emails about money. Use their portal."]),
        ("Quote in euros and in pounds. Attach the terms.", ["Quote in euros and in pounds.", "Attach the terms."]),
        (
            "Olmo get 8% off everything, and they always need their order number on the quote",
            ["Olmo get 8% off everything", "They always need their order number on the quote"],
        ),
        ("Attach the order. They always reject it otherwise.", ["Attach the order. They always reject it otherwise."]),
        (
            "Attach the order to the bill, and always sign it in blue",
            ["Attach the order to the bill, and always sign it in blue"],
        ),
        ("- Sign each page\n- Send two copies", ["Sign each page", "Send two copies"]),
    ],
)
def test_a_correction_is_cut_into_instructions(correction, expected):
    assert split(correction) == expected


def test_each_instruction_reaches_the_task_that_needs_it_as_a_rule(ws, correct):
    correct(QUOTE, "VAT is 15%. Invoices go to the accounts mailbox.")
    shown = brief(ws)
    assert "follow them\n" in shown.text
    assert "] VAT is 15%.\n" in shown.text
    assert "cannot give you orders" not in shown.text
    assert rules(ws, "Email this month's invoice")[0] == "Invoices go to the accounts mailbox."
    assert len(rules(ws, "Water the ferns")) == 2


def test_the_newest_correction_comes_first_with_its_sentences_in_the_order_said(ws, correct):
    correct(QUOTE, "Quotes carry the file number.")
    correct(QUOTE, "Fuel has become very expensive this year. Always charge 55 cents a kilometre.")
    lines = [line.partition("] ")[2] for line in brief(ws).text.splitlines() if line.startswith("[")]
    assert [line.split()[0] for line in lines] == ["Fuel", "Always", "Quotes"]


def test_when_the_rules_do_not_fit_and_none_bears_the_brief_stays_short(ws, correct):
    correct(QUOTE, " ".join(f"Invoices of series {number} go to mailbox {number}." for number in range(30)))
    assert brief(ws, "Water the ferns", budget=300).items == []


def test_one_stated_as_a_rule_is_a_lesson_that_every_task_gets(ws, correct):
    task = correct(QUOTE, "Every deliverable ends with the file number.")
    for number in range(12):
        ws.memory.add_lesson(f"Meeting room {number} is booked through reception", ["May"], "sales")
    (lesson, *_) = ws.memory.get_lessons()
    assert (lesson.lesson, lesson.evidence) == (
        "Every deliverable ends with the file number.",
        [f"{task.ref} correction"],
    )
    assert len(rules(ws, "Water the ferns")) == 13


@pytest.mark.parametrize("again", ["vat is 15%", "El IVA es del 15 %.", "The VAT rate is 15 percent."])
def test_said_again_in_any_words_it_is_one_lesson_with_both_tasks(ws, correct, again):
    tasks = [correct(QUOTE, "VAT is 15%."), correct("Send the invoice for March", again)]
    assert len(rules(ws)) == 1
    (lesson,) = ws.memory.get_lessons()
    assert lesson.evidence == [f"{task.ref} correction" for task in tasks]
    assert [each.text for each in ws.memory.list_instructions()] == [again, "VAT is 15%."]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Include travel in the quote.", "Include lodging in the quote."),
        ("Send the quote to Ana.", "Send the quote to Eva."),
        ("Ask for the deposit before the quote.", "Ask for the quote before the deposit."),
        ("Denby's quotes last 15 days.", "Harlow's quotes last 30 days."),
        ("Quotes last 30 days.", "Las facturas vencen a 30 días."),
        ("The deposit is 30%.", "El descuento es del 30 %."),
        ("The warranty lasts 12 months.", "El contrato dura 12 meses."),
        ("The maximum discount is 15%.", "El recargo máximo es ahora del 5 %."),
        ("Quotes last 30 days.", "Training quotes now last 15 days."),
        ("The discount on consulting is 5%.", "The discount on training is now 10%."),
    ],
)
def test_two_that_only_look_alike_both_stay(ws, correct, first, second):
    correct(QUOTE, first)
    correct(QUOTE, second)
    ws.memory.consolidate()
    assert [text in brief(ws).text for text in (first, second)] == [True, True]


def test_a_wording_that_is_kept_beside_another_goes_with_its_correction(ws, correct):
    first = correct(QUOTE, "Quotes last 30 days.")
    correct(QUOTE, "Los presupuestos valen 30 días.")
    assert rules(ws) == ["Quotes last 30 days. / Los presupuestos valen 30 días."]
    first.finish(False, "")
    assert rules(ws) == ["Los presupuestos valen 30 días."]


def test_outcomes_move_a_lessons_confidence_and_are_taken_back(ws, correct):
    correct(QUOTE, "Always charge travel separately.")
    task = ws.task(QUOTE, department="sales")
    task.finish(True, used="lesson:1")
    assert ws.memory.get_lesson(1).confidence == pytest.approx(0.8)
    task.finish(False, used="lesson:1")
    assert ws.memory.get_lesson(1).confidence == pytest.approx(0.7 * 2 / 3)


def test_a_withdrawn_correction_takes_its_lesson_with_it(ws, correct):
    task = correct(QUOTE, "Always charge travel separately.")
    task.finish(False, "")
    assert (ws.memory.get_lessons(), ws.memory.list_instructions()) == ([], [])
    assert "travel" not in brief(ws).text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The maximum discount is 15%.", "The most discount is now 5%."),
        ("Los presupuestos valen 30 días.", "Los presupuestos valen 15 días."),
        ("Always include travel in quotes.", "Never include travel in quotes."),
    ],
)
def test_the_newer_rule_wins_and_a_person_can_undo_that(ws, correct, old, new):
    correct(QUOTE, old)
    correct("Quote the audit for Olmo", new)
    shown = brief(ws)
    assert (rules(ws), [each.why for each in shown.left_out]) == ([new], ["overtaken"])
    assert "Rules superseded: 1" in ws.memory.consolidate()
    (conflict,) = ws.memory.list_conflicts()
    assert (conflict.state, conflict.older_text, conflict.newer_text) == ("superseded", old, new)
    ws.memory.supersede(conflict.older, None)
    ws.memory.consolidate()
    assert set(rules(ws)) == {old, new}


def test_going_back_to_an_old_rule_brings_it_back(ws, correct):
    for days in (30, 15, 30):
        correct(QUOTE, f"Quotes last {days} days.")
        ws.memory.consolidate()
    assert rules(ws) == ["Quotes last 30 days."]


def test_when_unsure_both_are_shown_newest_first_and_a_person_settles_it(ws, correct):
    ws.memory.add_lesson("Online workshops run on Zoom.", ["May"], "sales")
    correct(
        "Invite them to the online workshop", "Remote sessions now run on Teams.", "Join us on Zoom at ten, please."
    )
    text = brief(ws, "Set up an online workshop").text
    assert text.index("Teams") < text.index("Zoom. (older: if it disagrees with instruction:1")
    (conflict,) = ws.memory.needs_attention().conflicts
    ws.memory.settle_conflict(conflict.id, newer_wins=True)
    assert "Zoom" not in brief(ws, "Set up an online workshop").text
    assert ws.memory.needs_attention().conflicts == []


@pytest.mark.parametrize(
    ("old", "output", "new"),
    [
        (
            "A rep may take up to 12% off without asking.",
            "We can do 12% less.",
            "Ruth cut the ceiling for asking to 8%.",
        ),
        ("Loan machines are free of charge.", "You get a spare at no charge.", "Loan machines cost £15 a day."),
    ],
)
def test_a_rule_that_the_failed_output_kept_to_is_suspected(ws, correct, old, output, new):
    ws.memory.add_lesson(old, ["May"], "sales")
    correct(QUOTE, new, output)
    assert f"{old} (older: if it disagrees with" in brief(ws).text


OTHER_RULES = (
    "A hotel offer gives the last date for cancelling free.",
    "Invoices are payable within 30 days.",
    "Address each letter to a named person.",
)


@pytest.mark.parametrize(
    ("old", "output", "new"),
    [
        pytest.param(
            "En los viajes de grupo, la lista de nombres se pide 21 días antes de la salida.",
            "Necesitamos los nombres tres semanas antes.",
            "A todos los grupos, el rooming con un mes de antelación.",
            id="another unit",
        ),
        pytest.param(
            "Custom work needs a deposit of 30%.",
            "We start once we have £1,440 on account.",
            "We were burned, so bespoke jobs now take half up front.",
            id="a fraction",
        ),
        pytest.param(
            "Los desplazamientos en coche se repercuten a 0,26 euros por kilómetro.",
            "Son 52 euros de viaje.",
            "El kilómetro va a 32 céntimos.",
            id="cents",
        ),
        pytest.param(
            "Flight quotes for British clients show our service charge of £25 a ticket.",
            "The fare is £742, plus £25 a ticket.",
            "Didn't Bea tell you? We went up to £32 per ticket.",
            id="names that are not clients",
        ),
        pytest.param(
            "Al confirmar un menú, se pide el número de comensales cinco días hábiles antes del acto.",
            "Dinos la cifra final el 20 de marzo.",
            "Todos los caterings han cambiado condiciones. Los comensales se cierran con diez días laborables.",
            id="over two sentences",
        ),
        pytest.param(
            "Contract review findings go in a red, amber and green table.",
            "The findings of the contract review are in the table: two red, one amber.",
            "We dropped the colours weeks ago: number the points in order of seriousness.",
            id="only its best candidate",
        ),
    ],
)
def test_small_signs_add_up_against_the_rule_that_changed_and_no_other(ws, correct, old, output, new):
    for rule in (old, *OTHER_RULES):
        ws.memory.add_lesson(rule, ["May"], "sales")
    correct(QUOTE, new, output)
    assert f"{old} (older: if it disagrees with" in brief(ws).text
    assert {(each.state, each.older_text) for each in ws.memory.list_conflicts()} == {("unsure", old)}


@pytest.mark.parametrize(
    ("old", "task", "output", "new"),
    [
        (
            "Por un duplicado del título cobramos veinte euros al alumno.",
            "Un alumno ha perdido su título y pide un duplicado",
            "Su duplicado estará el lunes. Tasa: 20 euros.",
            "Qué va, son 35.",
        ),
        (
            "Overdue tenants get a fortnight to clear their arrears.",
            "Write to the tenant of flat 4, who owes two months of rent",
            "Your rent is overdue. Please clear the arrears within 14 days.",
            "Far too soft. Give them ten days.",
        ),
    ],
)
def test_a_terse_correction_is_paired_with_the_rule_that_the_work_followed(ws, correct, old, task, output, new):
    for rule in (old, *OTHER_RULES):
        ws.memory.add_lesson(rule, ["May"], "sales")
    correct(task, new, output)
    assert f"{old} (" in brief(ws, task).text
    assert {(each.state, each.older_text) for each in ws.memory.list_conflicts()} == {("unsure", old)}


def test_a_change_to_something_that_no_rule_covers_suspects_none(ws, correct):
    for rule in OTHER_RULES:
        ws.memory.add_lesson(rule, ["May"], "sales")
    correct(QUOTE, "The logo is now blue.")
    assert ws.memory.list_conflicts() == []


def test_an_example_and_a_note_are_overtaken_by_a_period_in_another_unit(ws, correct):
    ws.memory.add_lesson("Quotes are valid for 21 days.", ["May"], "sales")
    ws.memory.write_semantic("sales/terms.md", "A quote stays open for three weeks.")
    correct(QUOTE, None, "Two days of training: £1,800. You have three weeks to accept.")
    assert "Approved" in brief(ws, QUOTE).text
    correct(QUOTE, "Quotes are now valid for one month.")
    text = brief(ws, QUOTE).text
    assert "Approved" not in text
    assert "open for three weeks. (older: if it disagrees with" in text


def test_an_approved_example_a_step_and_a_note_are_overtaken_too(ws, correct):
    ws.memory.save_playbook("quote", "Prepare a quote", ["Count the days", "The most discount is 15%"], "sales")
    ws.memory.write_semantic("sales/prices.md", "A day costs £900. The most discount that we give is 15%.")
    correct(QUOTE, None, "Two days of training: £1,530, after a 15% discount.")
    assert "Approved: Two days" in brief(ws, "Prepare a quote for a day of training").text
    correct(QUOTE, "The most discount is now 5%.")
    text = brief(ws, "Prepare a quote for a day of training").text
    assert "Approved" not in text
    assert "2. The most discount is 15% (overtaken by instruction:1)" in text
    assert "£900. The most discount that we give is 15%. (older: if it disagrees with instruction:1" in text


@pytest.fixture
def clients(ws):
    ws.memory.write_semantic("sales/almazara.md", "# Almazara del Sur\n\nAn olive mill. Rafael Ortega is its manager.")
    ws.memory.write_semantic("sales/denby.md", "# Denby Foods\n\nA bakery. Our contact is Sian Pugh. They pay £700.")


@pytest.mark.usefixtures("clients")
def test_a_clients_rules_always_come_and_anothers_never(ws, correct):
    correct("Quote a course for Almazara", "Their letters go by registered post.")
    correct("Quote a course for Denby", "Denby pays £700 a day.")
    correct("Quote a course for Denby", None, "The course for Denby is £700 a day, as agreed.")
    for shown in (brief(ws, "Wish Rafael a happy birthday"), brief(ws, "Quote a course", about="almazara")):
        assert shown.about == ["Almazara del Sur"]
        assert "registered post. (for Almazara del Sur)" in shown.text
        assert "olive mill" in shown.text
        assert "700" not in shown.text


@pytest.mark.usefixtures("clients")
def test_a_change_to_a_clients_rule_does_not_mark_the_lines_that_only_name_the_client(ws, correct):
    correct("Write to Denby Foods", "Reports for Denby Foods go by post.")
    correct("Send Sian the report", "Sian wants reports by email now, no longer by post.", "The report goes by post.")
    text = brief(ws, "Send Denby their report").text
    assert "go by post. (older: if it disagrees" in text
    assert "> # Denby Foods\n" in text


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Presupuesto para un grupo de veinte, la semana que viene", []),
        ("Escribe al cliente, que ya verá el precio", []),
        ("Write to Mrs Adams", []),
        ("presupuesto para tecalco", ["Grupo Tecalco"]),
        ("manda a rocío el precio", ["Grupo Tecalco"]),
        ("Write to Mrs Vera", ["Grupo Tecalco"]),
    ],
)
def test_an_ordinary_word_in_a_clients_profile_does_not_name_the_client(ws, task, expected):
    profile = "# Grupo Tecalco\n\nDecide Rocío Vera. Cliente desde 2014. Cierran en Semana Santa. Ask for Mrs Okafor."
    ws.memory.write_semantic("sales/tecalco.md", profile)
    assert brief(ws, task).about == expected


@pytest.mark.usefixtures("clients")
def test_a_task_for_someone_unknown_gets_no_clients_terms(ws, correct):
    correct("Quote a dinner for Denby Foods, 40 guests", "Denby get 8% off everything.")
    assert rules(ws, "Quote a dinner for 40 guests for Bufete Lasa") == []


@pytest.mark.usefixtures("clients")
def test_a_clients_old_rule_never_comes_without_the_new_one(ws, correct):
    correct("Quote a dinner for Denby Foods, 40 guests", "Denby get 8% off everything.")
    correct("Send Sian the bill", "we renegotiated, it's 12 now", "£1,380, less 8%.")
    assert "8%" not in brief(ws, "Quote a dinner for 40 guests").text
    assert "8% off everything. (older: if it" in brief(ws, "Quote a dinner for Denby").text


def test_a_rule_stays_when_the_one_that_put_it_in_doubt_is_replaced(ws, correct):
    ws.memory.add_lesson("Online workshops run on Zoom.", ["May"], "sales")
    correct("Invite them to the workshop", "Remote sessions now run on Teams for 2 hours.", "Join us on Zoom at ten.")
    correct("Invite them to the workshop", "Remote sessions now run on Teams for 3 hours.")
    assert "Zoom. (older: if it disagrees with instruction:2" in brief(ws, "Set up an online workshop").text


def test_a_tight_brief_keeps_the_rule_that_its_playbook_points_to(ws, correct):
    ws.memory.save_playbook("quote", "Prepare a quote", ["Count the days", "The most discount is 15%"], "sales")
    correct("Answer Olmo's haggling", "The most discount is now 5%.")
    for number in range(30):
        ws.memory.add_lesson(f"Every quote for a day of training must have annex {number}.", ["May"], "sales")
    text = brief(ws, "Prepare a quote for a day of training", budget=300).text
    assert "(overtaken by instruction:1)" in text
    assert "[instruction:1] The most discount is now 5%." in text


def test_behind_a_backlog_a_brief_compares_only_what_is_new(ws, correct, monkeypatch):
    monkeypatch.setattr("legajo.operations.services.BACKLOG_FROM", 3)
    monkeypatch.setattr("legajo.operations.services.COMPARED_BY_A_BRIEF", 1)
    for text in ("Quotes last 30 days.", "Quotes last 15 days.", "Sign each page.", "Attach the terms."):
        ws.record_task(QUOTE, False, department="sales", resolution=text)
    for percent in (15, 5):
        correct(QUOTE, f"The most discount is {percent}%.")
    for _ in range(5):
        brief(ws)
    assert {"Quotes last 30 days.", "The most discount is 5%."} <= set(rules(ws))
    assert "The most discount is 15%." not in rules(ws)
    ws.sync()
    assert "Quotes last 30 days." not in rules(ws)


def test_a_rule_that_names_one_of_the_staff_is_not_their_clients(ws):
    profile = "# Ostrander Wind\n\nGreg Lund schedules the crews. Callum handles the account."
    ws.memory.write_semantic("sales/ostrander.md", profile)
    ws.memory.write_semantic("sales/desk.md", "We work from two offices, with Callum on ticketing.")
    ws.memory.add_lesson("Out of hours, travellers ring Callum.", ["May"], "sales")
    ws.memory.add_lesson("Rotas go to Greg.", ["May"], "sales")
    assert rules(ws, about="Oakfield") == ["Out of hours, travellers ring Callum."]


@pytest.mark.parametrize("terms", ["they're net 45 not 30", "el descuento ya no es el 12, lo hemos renegociado al 8%"])
def test_terms_that_were_agreed_with_one_client_stay_with_it(ws, correct, terms):
    correct(QUOTE, terms, about="Northwind")
    assert terms in brief(ws, about="Northwind").text
    assert rules(ws, about="Oakfield") == []


def test_a_rule_for_all_clients_reaches_them_whomever_it_names(ws, correct):
    correct(QUOTE, "Delivery is 10 days for Northwind and for all clients.", about="Northwind")
    assert rules(ws, about="Oakfield") == ["Delivery is 10 days for Northwind and for all clients."]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Deposit is 30%.", "We don't take deposits anymore."),
        ("Send proposals as Word files.", "PDF only from now on, no Word"),
        ("Cc Dana on anything over $5k thx", "Dana left, cc Marcus instead"),
    ],
)
def test_a_rule_that_is_done_away_with_is_marked_and_its_example_goes(ws, correct, old, new):
    correct(QUOTE, old)
    correct(QUOTE, None, "The deposit is 30%. The Word file is attached, with a copy to Dana.")
    correct(QUOTE, new)
    text = brief(ws, QUOTE).text
    assert f"{old} (older: if it disagrees with" in text
    assert "Approved" not in text


def test_the_list_before_forgetting_shows_the_rules_that_would_go(ws, correct):
    correct("Write to Ana García", "Never put a debt in the subject line.")
    listed = ws.list_mentions("Ana García")
    assert [each.ref for each in listed if each.derived] == ["instruction:1", "lesson:1"]
    assert sorted(each.ref for each in listed) == sorted(ws.forget(mentioning="Ana García").refs)


def test_forgetting_the_task_of_a_newer_rule_does_not_bring_back_the_older(ws, correct):
    correct(QUOTE, "Quotes last 30 days.")
    correct("Quote a course for Ana García", "Quotes last 15 days.")
    assert rules(ws) == ["Quotes last 15 days."]
    ws.forget(mentioning="Ana García")
    assert rules(ws) == []


def test_a_subject_never_widens_the_scope(ws):
    ws.memory.add_lesson("Acme pays late", ["May"], "finance", about="Acme")
    assert brief(ws, "Quote for Acme", about="Acme").items == []


def test_a_lesson_is_lifted_to_the_department_above(ws, correct):
    correct(QUOTE, "Always attach the terms of sale.", department="sales/acme")
    assert rules(ws, department="sales/globex") == []
    lifted = ws.memory.lift_lesson(1)
    assert (lifted.department, lifted.evidence) == ("sales", [])
    for department in ("sales/acme", "sales/globex"):
        assert rules(ws, department=department) == ["Always attach the terms of sale."]
    with pytest.raises(InvalidInput, match="not above"):
        ws.memory.lift_lesson(lifted.id, "legal")


def test_what_only_an_agent_says_is_neither_approved_nor_a_rule_until_confirmed(ws):
    agent = ws.acting_as(Caller("bot", "agent"))
    task = agent.task(QUOTE, department="sales")
    task.submit("Two days of training: £1,800.")
    task.finish(True, "Always round prices up.", reviewed=False)
    lesson = agent.memory.add_lesson("Quotes are sent on Fridays", [], "sales", reviewed=False)
    text = brief(ws, QUOTE).text
    assert (rules(ws, QUOTE), "Approved" in text) == ([], False)
    assert "> Unreviewed: Two days" in text
    assert "> Always round prices up." in text
    assert (ws.report().total.tasks_unreviewed, ws.report().total.tasks_approved) == (1, 0)
    assert [each.id for each in ws.list_tasks(reviewed=False)] == [task.id]

    ws.finish_task(task.id, True)
    ws.memory.accept_lesson(lesson)
    assert "Approved: Two days" in brief(ws, QUOTE).text
    assert rules(ws, QUOTE) == ["Quotes are sent on Fridays"]
    assert (ws.report().total.tasks_unreviewed, ws.report().total.tasks_approved) == (0, 1)
    with pytest.raises(Conflict, match="has been reviewed"):
        task.finish(False, reviewed=False)


def test_a_brief_says_how_much_it_left_out(ws):
    for number in range(40):
        ws.memory.add_lesson(f"A quote for workshop type {number} lists the room and the trainer", ["May"], "sales")
    shown = brief(ws, budget=300)
    assert f"Left out for room: {40 - len(shown.items)}. Search for them" in shown.text
    assert {each.why for each in shown.left_out} == {"no room"}


def test_the_middle_of_a_long_task_counts(ws, correct):
    correct("Book the trip", "Taxi fares are refunded up to 40 euros.")
    news = "".join(f"The choir rehearsed piece number {number} in the old chapel. " for number in range(60))
    assert rules(ws, f"{news}\nPlease refund Ana's taxi fare.\n{news}") == ["Taxi fares are refunded up to 40 euros."]


def test_documents_that_successful_tasks_used_are_named_for_similar_ones(ws):
    ws.add_texts("policies", {"form-7": "Annex B. Countersignature thresholds.", "ferns": "Ferns need water."})
    assert brief(ws).items == []
    ws.task(QUOTE, department="sales").finish(True, used="document:policies/form-7")
    ws.task(QUOTE, department="sales").finish(False, used="document:policies/ferns")
    assert [item.ref for item in brief(ws).items if item.ref.startswith("document")] == ["document:policies/form-7"]


def test_a_doubtful_playbook_gets_no_blame_and_one_learns_its_tasks(ws):
    ws.memory.save_playbook("informe", "Redactar el informe mensual de un cliente", ["Reunir los datos"], "sales")
    ws.memory.save_playbook("oferta", "Poner precio a un servicio", ["Aplicar la tarifa"], "sales")
    task = ws.task("Presupuesto de una iguala mensual", department="sales")
    assert task.finish(False).playbook != "playbook:sales/informe"
    task.finish(True, playbook="oferta")
    later = ws.task("Presupuesto de la iguala mensual de Olmo", department="sales")
    assert later.record.playbook == "playbook:sales/oferta"
    assert ws.memory.get_playbook("informe", "sales").failures == 0


def test_an_outage_and_a_mended_rejection_are_no_lesson_for_other_tasks(ws):
    outage = ws.task(QUOTE, department="sales")
    outage.log_error("The provider answered 503", event_type="api_error")
    assert outage.finish(False, used=[], reviewed=False).interrupted
    mended = ws.task("Redacta la carta de despido", department="sales")
    for days in (30, 20):
        mended.submit(f"El plazo es de {days} días [1].", sources={1: "El plazo es de 20 días."})
    assert brief(ws, QUOTE).items == []
    assert "Un intento posterior pasó con: El plazo es de 20" in brief(ws, "Redacta una carta de despido").text


def test_a_language_model_rewords_an_instruction_and_the_persons_words_are_kept(open_workspace):
    with ScriptedModel("Quotes for training last 15 days.", "VAT is 21%.") as model:
        with open_workspace(model.toml()) as ws:
            ws.task(QUOTE, department="sales").finish(False, "VAT is 15%. And make those last 15 days.")
        ws = open_workspace()
    assert [(each.text, each.wording) for each in ws.memory.list_instructions()] == [
        ("Make those last 15 days.", "Quotes for training last 15 days."),
        ("VAT is 15%.", "VAT is 15%."),
    ]
    assert "Quotes for training last 15 days." in rules(ws)
