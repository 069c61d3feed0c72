import json

import pytest

from legajo import Caller, HouseRule
from legajo.errors import Forbidden, InvalidInput, NotFound
from legajo.gate.breaches import Draft, breaches
from tests.scripted_model import ScriptedModel, structured

DISCOUNT = {"figure": ["descuento"], "at_most": "5 %"}
IN_ENGLISH = "We are sending you the contract with the changes that you asked for on Monday."


@pytest.fixture
def ws(open_workspace):
    return open_workspace('[search]\nmode = "keyword"\nrerank = false')


def enforce(ws, text, department="ventas", about=None, **conditions):
    lesson_id = ws.memory.add_lesson(text, [], department, about=about)
    return ws.memory.accept_house_rule(f"lesson:{lesson_id}", HouseRule(**conditions))


def done(ws, clock, description, output, correction=None, department="ventas", **options):
    clock.advance(hours=1)
    return ws.record_task(
        description, not correction, department=department, output=output, resolution=correction, **options
    )


@pytest.mark.parametrize(
    ("conditions", "right", "wrong"),
    [
        (DISCOUNT, "Un descuento del 5 %.", "Un descuento del 5,5 %."),
        (DISCOUNT, "Con el descuento, más IVA del 21 %.", "Con un diez por ciento de rebaja, más IVA del 21 %."),
        (DISCOUNT, "No podemos dar un 15 % de descuento.", "We can offer 15% off."),
        (DISCOUNT, "Sin descuento. Subió un 30 %.", "| **Descuento** | 10 % |"),
        ({"figure": ["deposit"], "at_least": "£1,500"}, "A deposit of £1,500.", "A £1,000 deposit on £9,000."),
        ({"figure": ["plazo"], "at_most": "30 días"}, "El plazo es de un mes.", "El plazo es de seis semanas."),
        ({"figure": ["people"], "at_most": "12"}, "12 people on 20 May.", "A group of 15 people."),
        ({"must_contain": ["plus VAT | ex VAT"]}, "£90 **ex-VAT**", "£90, VAT included"),
        ({"must_not_contain": ["sinergia"]}, "Un efecto sinérgico.", "Buscamos SINERGIAS."),
        ({"must_not_contain": ["30 days"]}, "Pay in 130 days.", "Pay in thirty days."),
        ({"must_not_contain": ["!"]}, "Hello.", "Hello!"),
        ({"must_contain": ["dólares"], "when": ["euros"]}, "Gracias.", "Son 450 €."),
        (DISCOUNT, "El descuento del 9 % debe ser del 5 %.", "Un descuento del 9 % y un anticipo del 5 %."),
        (
            {"figure": ["warranty"], "at_least": "1 year"},
            "In warranty, but the part takes 9 days.",
            "9 days' warranty.",
        ),
        ({"figure": ["change"], "at_least": "90 minutes"}, "1 hour 50 to change.", "1 hour 10 to change."),
        ({"must_contain": ["sin IVA"]}, "Son 90 € más IVA.", "Son 90 €, IVA incluido."),
        ({"language": "es"}, "Le enviamos el contrato con los cambios que nos pidió el lunes pasado.", IN_ENGLISH),
        ({"max_words": 3}, "- one\n- two three", "one two three four"),
        ({"min_words": 2}, "one two", "one"),
        ({"max_characters": 3}, "one", "four"),
        ({"no_tables": True}, "a | b\n\n---\n", "a | b\n--|--\n1 | 2"),
        ({"no_emoji": True}, "© 5 €", "Done 🎉"),
    ],
)
def test_each_condition(conditions, right, wrong):
    rule = HouseRule(**conditions)
    assert list(breaches(rule, Draft(right), Draft(""))) == []
    assert len(list(breaches(rule, Draft(wrong), Draft("")))) == 1


@pytest.mark.parametrize(
    ("correction", "corrected", "repeat", "right"),
    [
        ("El descuento máximo es del 5 %.", "Un descuento del 10 %.", "Le rebajamos un 8 %.", "Un 3 % de descuento."),
        ("Never give more than 5% discount.", "A 10% discount.", "You get 7% off.", "5% off, plus 20% VAT."),
        ("VAT is 15%, not 12%.", "VAT at 12%.", "Plus 12% VAT.", "Plus 15% VAT, less a 12% discount."),
        ("La jornada son 980 euros.", "Una jornada a 900 euros.", "Son 900 € al día.", "Dos jornadas, 1.960 euros."),
        ("Nunca digas «barato».", "Es barato.", "Muy baratos.", "Es económico."),
        ("Don't say synergy or leverage.", "Real synergy.", "We leverage it.", "We use it."),
        ('Say "customer", not "user".', "Dear user.", "Hello, user.", "Dear customer."),
        ('Don\'t forget "plus VAT" in a quote.', "£90.", "£80.", "£80 plus VAT."),
        ("Pon siempre que los precios son sin IVA", "Son 900 €.", "Serían 450 euros.", "450 € + IVA."),
        ("Máximo 5 palabras.", "a b c d e f g", "a b c d e f", "a b c"),
        ("No tables, please.", "| a | b |\n|-|-|", "| c |\n|--|", "A list."),
    ],
)
def test_a_correction_is_proposed_as_a_check(ws, clock, correction, corrected, repeat, right):
    task = done(ws, clock, "A quote, un presupuesto", corrected, correction)
    (proposal,) = ws.memory.propose_house_rules()
    assert [each.task for each in proposal.failed] == [task.ref]
    assert ws.check(repeat, department="ventas", task="Another quote").passed
    lesson = ws.memory.accept_house_rule(proposal.ref)
    (finding,) = ws.check(repeat, department="ventas", task="Another quote").findings
    assert (finding.severity, finding.check, finding.lesson) == ("error", "house rules", lesson.ref)
    assert lesson.ref in finding.message
    assert ws.check(right, department="ventas", task="Another quote").findings == []
    assert ws.check(repeat, department="legal", task="Another quote").passed
    assert ws.memory.propose_house_rules() == []


def test_a_proposal_shows_what_it_would_have_rejected_and_repeats_come_first(ws, clock):
    before = done(ws, clock, "Oferta 1", "Descuento del 8 %.")
    failed = [done(ws, clock, "Oferta", f"Descuento del {n} %.", "El descuento máximo es del 5 %.") for n in (10, 12)]
    done(ws, clock, "Oferta 4", "Descuento del 4 %.")
    done(ws, clock, "Carta", "Es barato.", "Nunca digas «barato».")
    done(ws, clock, "Carta", "Hola.", "Sé más amable con los clientes.")
    first, second = ws.memory.propose_house_rules()
    assert (first.times, first.outputs, second.times) == (2, 6, 1)
    assert [each.task for each in first.approved] == [before.ref]
    assert {each.task for each in first.failed} == {task.ref for task in failed}
    assert ws.memory.propose_house_rules(least_times=2) == [first]
    ws.memory.remove_house_rule(second.ref)
    assert ws.memory.propose_house_rules() == [first]
    done(ws, clock, "Oferta 5", "Descuento del 9 %.")  # approved since the rule, so the check would be wrong
    assert ws.memory.propose_house_rules() == []


@pytest.mark.parametrize(
    ("correction", "corrected", "repeat", "other_work"),
    [
        (
            "Lo de exposición tiene seis meses de garantía, no un año.",
            ("Oferta del horno de exposición", "Tiene un año de garantía."),
            ("Oferta de la nevera de exposición", "Con un año de garantía."),
            ("Oferta de un horno nuevo", "Con un año de garantía."),
        ),
        (
            "Falta el recargo: un envío urgente son 25 €.",
            ("Confirma el pedido urgente", "Son 300 €."),
            ("Otro pedido urgente", "Son 120 €."),
            ("Confirma el pedido", "Son 120 €."),
        ),
        (
            'Every estimate must say "plus VAT".',
            ("An estimate for the lease", "It is £900."),
            ("An estimate for the will", "It is £400."),
            ("Update the client", "So far our costs are £400, against an estimate of £900."),
        ),
    ],
)
def test_a_proposal_keeps_to_the_cases_that_its_rule_is_about(ws, clock, correction, corrected, repeat, other_work):
    done(ws, clock, *corrected, correction)
    (proposal,) = ws.memory.propose_house_rules()
    ws.memory.accept_house_rule(proposal.ref)
    assert not ws.check(repeat[1], department="ventas", task=repeat[0]).passed
    assert ws.check(other_work[1], department="ventas", task=other_work[0]).findings == []


def test_a_clients_language_holds_unless_the_task_asks_for_another(ws):
    ws.memory.add_lesson("A Acme se le escribe siempre en español.", [], "ventas", about="Acme")
    ws.memory.accept_house_rule("lesson:1")
    assert not ws.check(IN_ENGLISH, department="ventas", about="Acme", task="Send the contract").passed
    assert ws.check(IN_ENGLISH, department="ventas", about="Acme", task="Escribe a su banco, en inglés").passed
    assert ws.check(IN_ENGLISH, department="ventas", about="Globex").passed


def test_a_finding_gives_the_lessons_words_and_does_not_store_them(ws):
    enforce(ws, "El margen no da para más.", **DISCOUNT)
    task = ws.task("Oferta", department="ventas")
    assert "lesson:1. It says: «El margen no da para más.»" in str(task.submit("Descuento del 8 %."))
    (attempt,) = ws.get_task(task.id).attempts
    assert "margen" not in attempt.model_dump_json()


def test_a_department_that_nothing_belongs_to_is_pointed_out(ws):
    enforce(ws, "Sin tablas.", "sales", no_tables=True)
    ws.memory.add_lesson("Be brief.", [], "legal/acme")
    (finding,) = ws.check("Hello.", department="slaes").findings
    assert (finding.severity, finding.check) == ("not checked", "house rules")
    assert '"slaes", so no house rule' in finding.message
    assert "sales" not in finding.message
    assert ws.check("Hello.", department="legal").findings == []
    # That there are house rules elsewhere is not for this caller to learn.
    assert ws.acting_as(Caller("bot", "agent", ("new/team",))).check("Hello.", department="new").findings == []


def test_a_house_rule_keeps_to_its_client_and_its_playbook(ws):
    ws.memory.save_playbook("oferta", "Hacer una oferta", ["Calcula el precio"], "ventas")
    enforce(ws, "Pon el pedido.", about="Acme", must_contain=["pedido"])
    enforce(ws, "Di que es sin IVA.", must_contain=["sin IVA"], playbook="oferta")
    assert ws.check("Hola.", department="ventas", about="Globex").passed
    assert not ws.check("Hola.", department="ventas/norte", task="Escribe a Acme").passed
    assert not ws.check("Hola.", department="ventas", playbook="oferta").passed
    assert not ws.task("Hacer una oferta", department="ventas").submit("Hola.", "playbook:ventas/oferta").passed


def test_a_clients_own_figure_is_an_exception(ws):
    enforce(ws, "El descuento máximo es del 5 %.", **DISCOUNT)
    ws.memory.add_lesson("Tiene un 10 % por convenio.", [], "ventas", about="Acme")
    assert ws.check("Descuento del 10 %.", department="ventas", about="Acme").passed
    assert not ws.check("Descuento del 11 %.", department="ventas", about="Acme").passed
    assert not ws.check("Descuento del 10 %.", department="ventas", about="Globex").passed


def test_approvals_that_override_it_retire_it(ws):
    lesson = enforce(ws, "El descuento máximo es del 5 %.", **DISCOUNT)
    tasks = [ws.task("Oferta con descuento", department="ventas") for _ in range(3)]
    assert not any(task.submit("Descuento del 8 %.").passed for task in tasks)
    tasks[0].finish(True, reviewed=False)
    assert ws.memory.get_lesson(lesson.id).counter_evidence == []
    for task in tasks[1:]:
        task.finish(True)
    assert ws.memory.get_lesson(lesson.id).counter_evidence == [f"{task.ref} outcome" for task in tasks[1:]]
    assert ws.check("Descuento del 8 %.", department="ventas").passed
    tasks[2].finish(False)
    assert not ws.check("Descuento del 8 %.", department="ventas").passed


def test_it_stops_when_its_rule_is_replaced(ws, clock):
    enforce(ws, "El descuento máximo es del 5 %.", **DISCOUNT)
    done(ws, clock, "Oferta", "Descuento del 5 %.", "El descuento máximo es del 9 %.")
    assert [each.state for each in ws.memory.list_conflicts()] == ["replaces"]
    assert ws.check("Descuento del 8 %.", department="ventas").findings == []
    assert ws.memory.list_house_rules() == []
    ws.memory.settle_conflict(1, newer_wins=False)
    assert not ws.check("Descuento del 8 %.", department="ventas").passed


def test_it_follows_a_lifted_lesson_and_goes_with_a_forgotten_one(ws):
    lifted = ws.memory.lift_lesson(enforce(ws, "Sin tablas.", "ventas/norte", no_tables=True).id)
    assert ws.check("| a |\n|--|", department="ventas").findings[0].lesson == lifted.ref
    ws.forget(lifted.ref)
    assert ws.check("| a |\n|--|", department="ventas").passed


def test_only_a_person_makes_one_and_only_a_sound_one(ws):
    ref = f"lesson:{ws.memory.add_lesson('Be kind.', [], 'ventas')}"
    with pytest.raises(Forbidden):
        ws.acting_as(Caller("bot", "agent")).memory.accept_house_rule(ref, HouseRule(no_tables=True))
    with pytest.raises(NotFound, match=r"proposed for a rule that gives a figure.*Say what it requires"):
        ws.memory.accept_house_rule(ref)
    unsound = [{}, {"figure": ["a"]}, {"figure": ["a"], "at_most": "lots"}, {"max_word": 3}, {"must_contain": ["*"]}]
    unsound += [
        {"language": "klingon"},
        DISCOUNT | {"at_least": "6 %"},
        {"must_contain": ["a b"], "must_not_contain": ["b"]},
    ]
    for conditions in unsound:
        with pytest.raises(InvalidInput):
            ws.memory.accept_house_rule(ref, conditions)


def test_the_commands(ws, clock, legajo):
    done(ws, clock, "Oferta", "Descuento del 10 %.", "El descuento máximo es del 5 %.")
    assert "it rejects 1 failed and 0 approved" in legajo("house-rule", "propose").stdout
    legajo("house-rule", "accept", "instruction:1")
    assert "lesson:1" in legajo("check", "-", "-d", "ventas", stdin="Un 9 % de descuento.", code=1).stdout
    legajo("house-rule", "set", "lesson:1", "--figure", "descuento", "--at-most", "9 %")
    assert ws.check("Un 9 % de descuento.", department="ventas").passed


def test_the_judge_gets_the_rules_and_the_cited_passages(open_workspace, tmp_path):
    fault = {"severity": "error", "message": "Say usted.", "rule": "[lesson:1]"}
    with ScriptedModel(structured(faults=[fault]), structured(faults=[])) as model:
        ws = open_workspace(model.toml() + '[gate]\njudge = true\n[search]\nmode = "keyword"\nrerank = false')
        ws.memory.add_lesson("Trata siempre de usted al cliente.", [], "legal")
        articles = "".join(f"Artículo {n}. Plazo {n}\nEl plazo {n} es de un mes.\n\n" for n in range(1, 6))
        (law := tmp_path / "lhu.md").write_text(f"# Ley de Huertos Urbanos (LHU)\n\n{articles}", encoding="utf-8")
        ws.add("leyes", law)
        output, sources = "Hola [2]. Véase el art. 3 LHU.", {1: "Uno.", 2: "Hola."}
        verdict = ws.task("Escribe al cliente", department="legal").submit(output, sources=sources)
        ws.check(output, department="legal", task="Escribe al cliente", sources=sources)
    assert "This breaks lesson:1." in verdict.findings[-1].message
    for call in range(2):
        asked = json.loads(model.said("user", call)[0])
        assert asked["rules"] == ["[lesson:1] Trata siempre de usted al cliente."]
        assert list(asked["passages"]) == ["[2]", "article 3 of LHU"]
        assert "El plazo 3" in asked["passages"]["article 3 of LHU"]
