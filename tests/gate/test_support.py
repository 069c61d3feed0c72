import subprocess
import sys

import pytest

from legajo.gate import cited
from legajo.gate.bearing import Evidence, Reading, pieces, terms
from legajo.gate.prose import Prose
from legajo.models.local import Inference

# Both sources are fictional.
SOURCES = {
    1: "Cuentas de Hornos Valdés. La facturación subió de 400.000 € a 450.000 €. El banco no ha renovado la póliza. "
    "El arrendador debe pagar el seguro del local. Los pedidos se sirven por la mañana.",
    2: "Harbour Gym rules. Towels are not included in the fee. Members may bring one guest at weekends. "
    "The pool closes during school holidays.",
}


def found(verdict):
    return [(finding.severity, finding.text) for finding in verdict.findings if finding.check == "support"]


@pytest.mark.parametrize(
    ("claim", "shown"),
    [
        ("Towels are included in the fee [2]", "Towels are not included"),
        ("Las toallas están incluidas en la cuota [2]", "Towels are not included"),
        ("El banco ya ha renovado la póliza [1]", "no ha renovado"),
        ("La facturación cayó un 12,5 % [1]", "subió de 400.000 €"),
        ("El arrendatario debe pagar el seguro del local [1]", "El arrendador debe pagar"),
        ("El inquilino tiene que pagar el seguro del local [1]", "El arrendador debe pagar"),
        ("Cats sleep a lot [2]", "does not bear out"),
        ("Our trainers hold national diplomas in sports nutrition and physiotherapy [2]", "does not bear out"),
    ],
)
def test_a_claim_that_its_source_opposes_or_lacks_is_rejected_with_the_passage(ws, claim, shown):
    verdict = ws.check(f"Hola, Ana. {claim}. Un saludo.", sources=SOURCES)
    assert found(verdict) == [("error", claim)]
    assert shown in verdict.findings[0].message
    assert not verdict.passed


@pytest.mark.parametrize(
    "output",
    [
        "I'm afraid the fee doesn't cover towels [2], so please pack your own.",
        "La facturación creció un 12,5 % [1], y la póliza sigue sin renovarse [1].",
        "According to the rules [2], you can bring a friend on Saturday.",
        "For opening times and prices, see our leaflet [2].",
        "The rules do not mention parking [2].",
        "Is the pool open in the school holidays [2]?",
        "The pool shuts in the school holidays [2].\n\nSources:\n[2] Leaflet from the front desk, spring edition",
    ],
)
def test_right_claims_pass_clean(ws, output):
    assert found(ws.check(output, sources=SOURCES)) == []


def test_a_rule_in_the_future_tense_bears_out_the_present(ws):
    sources = {1: "Las audiencias serán públicas."}
    assert ws.check("Las audiencias son públicas [1].", sources=sources).findings == []
    assert not ws.check("Las audiencias son secretas [1].", sources=sources).passed


def test_likeness_to_the_source_is_no_proof_of_a_contradiction(ws):
    rule = (
        "Entre la convocatoria y la fecha prevista para la reunión deberá existir un plazo de, al menos, un mes en las "
        "sociedades anónimas y quince días en las sociedades de responsabilidad limitada."
    )
    claim = "Al ser una limitada, basta con dejar 15 días entre la convocatoria y la reunión."
    evidence = Evidence(pieces("source [1]", rule), 0.9, terms(rule), len(rule), all_searched=True)
    for contradiction, severity in [(0.8, "warning"), (0.99, "error")]:
        inferred = Inference(entailment=0.005, neutral=0.995 - contradiction, contradiction=contradiction)
        reading = Reading(claim, evidence, True, inferred, inferred)
        statement = cited.Statement(claim, (0, len(claim)), {"source [1]": rule})
        assert cited._fault(statement, reading, "")[0] == severity


def test_each_clause_is_held_to_its_own_marker(ws):
    verdict = ws.check("Los pedidos se sirven por la mañana [1], but towels are included [2].", sources=SOURCES)
    assert found(verdict) == [("error", "but towels are included [2]")]


def test_the_sentence_that_matters_is_found_in_a_long_source(ws):
    filler = "".join(f"Room {number} was painted last year. " for number in range(2000))
    sources = {1: f"{filler}Towels are not included in the fee. {filler}"}
    assert not ws.check("Towels are included in the fee [1].", sources=sources).passed
    assert ws.check("The fee does not include towels [1].", sources=sources).findings == []


def test_a_claim_is_held_to_the_article_that_it_cites(laws):
    (finding,) = laws.check("Está permitido criar gallinas en las parcelas (art. 4 LHU).").findings
    assert (finding.check, finding.severity) == ("support", "error")
    assert "Se prohíbe criar gallinas" in finding.message


def test_a_wrong_article_or_figure_is_reported_once(laws):
    assert [f.check for f in laws.check("Se prohíbe criar gallinas y conejos (art. 6 LHU).").findings] == ["references"]
    verdict = laws.check("Members may bring 3 guests at weekends [2].", sources=SOURCES)
    assert [finding.check for finding in verdict.findings] == ["figures"]


@pytest.mark.parametrize("setting", ["enabled = false", 'model = "empty"'])
def test_without_the_model_it_says_not_checked(open_workspace, root, setting):
    (root / "empty").mkdir()
    verdict = open_workspace(f"[entailment]\n{setting}\n").check("Towels are included [2].", sources=SOURCES)
    assert found(verdict) == [("not checked", "Towels are included [2]")]
    assert (verdict.passed, verdict.checked) == (True, 0)


def test_a_source_with_no_text_is_not_checked(ws):
    assert found(ws.check("Towels are included [1].", sources={1: " \n"})) == [
        ("not checked", "Towels are included [1]")
    ]


def test_claims_past_the_limit_are_not_checked(ws, monkeypatch):
    monkeypatch.setattr(cited, "MAX_STATEMENTS", 1)
    verdict = ws.check("Towels are not included [2]. The pool never closes [2].", sources=SOURCES)
    assert found(verdict) == [("not checked", "The pool never closes [2]")]


def test_a_verdict_says_how_much_was_checked(ws):
    verdict = ws.check("Dear Tom.\n\n---\n\nTowels are not included [2]. The moon is made of cheese.", sources=SOURCES)
    assert (verdict.score, verdict.checked, verdict.sentences) == (1, 1, 3)
    assert "1 of 3" in str(verdict)


def test_an_output_that_cites_nothing_loads_no_model(root):
    program = (
        "import sys; from legajo import Workspace; "
        "Workspace(sys.argv[1]).check('Thank you for the order.'); print('onnxruntime' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, root], text=True).strip() == "False"


@pytest.mark.parametrize(
    ("output", "claims"),
    [
        ("Hola, Eva: el envío es gratis [1][2], así que pídalo.", ["El envío es gratis."]),
        ("Según el contrato [1], el envío es gratis.", ["El envío es gratis."]),
        ("The policy [1] allows returns.", ["The policy allows returns."]),
        ("| Notice | In writing only [1] |", ["Notice: In writing only."]),
        ("Returns are free [1] and refunds are slow [2].", ["Returns are free.", "Refunds are slow."]),
        ("Más información en [1]. Fuentes: [1], [2]", []),
        ("Returns are free [3].", []),
    ],
)
def test_what_a_marker_vouches_for(output, claims):
    assert [each.claim for each in cited.statements(Prose(output), {}, SOURCES)] == claims


def test_a_source_is_cut_into_sentences_that_stand_alone():
    text = (
        "# Plazos\n\n1. Cuesta 5 €. Lo firma el Sr. Gil\ny su socia. No se admiten:\r\n\r\na) Los cheques.\n- Pagarés."
    )
    assert [piece.text for piece in pieces("source [1]", text)] == [
        "Plazos",
        "Cuesta 5 €.",
        "Lo firma el Sr. Gil y su socia.",
        "No se admiten:",
        "No se admiten: Los cheques.",
        "No se admiten: Pagarés.",
    ]
