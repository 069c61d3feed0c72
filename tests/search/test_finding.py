"""What people type finds what they stored, with the default settings and the real models."""

import unicodedata

import pytest

from legajo.errors import InvalidInput, LimitExceeded, NotFound

TEXTS = {
    "companies": "Las Compañías deben depositar sus cuentas anuales en el Registro Mercantil.",
    "procedure": "La Ley 39/2015 regula el procedimiento administrativo.",
    "look-alike": "En 2015 se cerraron 39 expedientes del procedimiento.",
    "release": "Version v2.1.3 fixes the printing of invoices.",
    "older": "Version v2.1.2 came out 3 weeks earlier.",
    "code": "The gateway answers ERR_CONN-42 when its pool is empty.",
    "other-code": "The gateway answers ERR_CONN-43 after 42 retries.",
    "language": "The pricing engine is written in C++.",
    "plain-c": "The driver is written in C.",
    "citation": "Véase el art. 147 sobre acciones propias.",
    "holidays": "Employees get twenty-three days of paid leave a year.",
}


@pytest.fixture
def stocked(ws):
    ws.add_texts("docs", TEXTS)
    return ws


@pytest.mark.parametrize("options", [{}, {"mode": "keyword", "rerank": False}])
def test_spellings_and_identifiers_find_their_text_first(stocked, options):
    expected = {
        "compania": "companies",
        "COMPAÑÍAS": "companies",
        unicodedata.normalize("NFD", "compañía"): "companies",
        "39/2015": "procedure",
        "v2.1.3": "release",
        "ERR_CONN-42": "code",
        "C++": "language",
        "art. 147": "citation",
    }
    assert {query: stocked.search(query, **options)[0].document for query in expected} == expected


def test_query_syntax_is_only_text(stocked):
    for query in [
        '"',
        "AND",
        "NEAR(",
        "a:b",
        "*",
        "-x",
        "",
        "the of de la",
        "%",
        "'; DROP TABLE x; --",
        "\0",
        "\ud800",
    ]:
        assert all(hit.document in TEXTS for hit in stocked.search(query, threshold=0))
    assert stocked.search("", threshold=0) == []


def test_a_question_finds_its_answer_in_the_other_language(stocked):
    assert stocked.search("¿Cuántos días de vacaciones tienen los empleados?")[0].document == "holidays"


@pytest.mark.parametrize("mode", ["keyword", "semantic", "hybrid"])
@pytest.mark.parametrize("rerank", [True, False])
def test_an_unrelated_query_finds_nothing_in_any_mode(stocked, mode, rerank):
    assert stocked.search("receta de tarta de manzana", mode=mode, rerank=rerank) == []
    hits = stocked.search("days of paid leave for employees", mode=mode, rerank=rerank)
    assert [hit.document for hit in hits] == ["holidays"]


def test_relevance_does_not_depend_on_the_limit_and_falls_down_the_list(stocked):
    hits = stocked.search("what does the gateway answer?", threshold=0, limit=8)
    assert [hit.relevance for hit in hits] == sorted((hit.relevance for hit in hits), reverse=True)
    assert stocked.search("what does the gateway answer?", threshold=0, limit=1)[0].relevance == hits[0].relevance


def test_an_empty_result_tells_of_the_best_passage_under_the_threshold(stocked):
    result = stocked.find("receta de tarta")
    assert result.hits == []
    assert stocked.search("receta de tarta", threshold=result.nearest.relevance)[0].ref == result.nearest.ref


def test_two_of_three_words_are_enough(ws):
    ws.memory.write_semantic("office", "The projector lives in the basement.")
    assert [hit.ref for hit in ws.search("projector basement zebra")] == ["note:office.md"]


def test_text_without_spaces_is_found_in_every_layer(ws):
    text, memory = "明日は東京で会議", ws.memory
    memory.log_event("info", "", text)
    memory.write_semantic("nota", text)
    memory.save_playbook("plan", text, ["uno"])
    memory.add_lesson(text, "visto")
    memory.log_decision("contexto", ["a"], text, "razones")
    ws.add_texts("docs", {"one": text})
    hits = ws.search("会議", mode="keyword", limit=10)
    assert {hit.layer for hit in hits} == {"event", "note", "playbook", "lesson", "decision", "document"}


def test_naming_bases_or_layers_searches_only_those(ws):
    ws.add_texts("docs", {"one": "albatross"})
    ws.memory.log_event("info", "", "albatross")

    def layers(**options):
        return sorted(hit.layer for hit in ws.search("albatross", **options))

    assert layers() == layers(bases=["docs"], layers=["events"]) == ["document", "event"]
    assert (layers(bases=["DOCS"]), layers(layers="episodic"), layers(bases=[])) == (["document"], ["event"], [])


def test_one_weak_match_in_scope_beats_a_thousand_outside(ws):
    ws.add_texts("other", {f"n{n}": f"Contract renewal {n}" for n in range(1000)}, department="sales")
    ws.add_texts("own", {"weak": "The lease has a renewal clause, among many other things."}, department="legal")
    for mode in ("keyword", "semantic", "hybrid"):
        hits = ws.search("contract renewal", department="legal", mode=mode, threshold=0)
        assert [hit.document for hit in hits] == ["weak"]


def test_the_end_of_a_long_passage_reaches_its_vector(ws):
    filler = "Ref 7Q-X9/3Z; " * 135
    ws.add_texts("docs", {"with": filler + "The lighthouse keeper feeds the penguins.", "without": filler})
    hits = ws.search("who feeds the penguins?", mode="semantic", rerank=False, threshold=0)
    assert hits[0].document == "with"
    assert hits[0].signals["similarity"] > hits[1].signals["similarity"] + 0.05


def test_metadata_comes_with_hits_and_filters_them(ws):
    texts = {
        status: f"---\nstatus: {status}\n---\n# Travel\n\nTaxis are refunded." for status in ("in_force", "repealed")
    }
    ws.add_texts("docs", texts)
    (hit,) = ws.search("taxis", metadata={"Status": "IN_FORCE"})
    assert (hit.document, hit.metadata, hit.heading, hit.line) == ("in_force", {"status": "in_force"}, "Travel", 6)


def test_a_large_backlog_does_not_block_a_search(ws, monkeypatch):
    monkeypatch.setattr("legajo.search.searcher.TERMS_EMBEDDED_BY_A_SEARCH", 20)
    ws.add_texts("docs", TEXTS, wait=False)
    hits = ws.search("compañías")
    assert hits[0].document == "companies"
    assert 0 < hits.pending < len(TEXTS)
    assert "no vector yet" in hits.notices[0]
    ws.sync()
    assert ws.search("compañías").pending == 0


def test_an_event_from_another_process_is_in_the_next_search(ws, legajo):
    assert ws.search("courier lost the deed") == []
    legajo("event", "add", "The courier lost the deed")
    assert [hit.ref for hit in ws.search("courier lost the deed")] == ["event:1"]


def test_wrong_arguments_name_the_fix(stocked):
    with pytest.raises(NotFound, match=r'No base "dcs". Bases: docs'):
        stocked.search("x", bases=["dcs"])
    with pytest.raises(InvalidInput, match="Layers: events"):
        stocked.search("x", layers=["evens"])
    with pytest.raises(InvalidInput, match="threshold"):
        stocked.search("x", threshold=2)
    with pytest.raises(LimitExceeded, match="20,000"):
        stocked.search("x" * 20_001)


def test_a_number_that_is_nowhere_finds_nothing_in_its_place(ws):
    texts = {
        "cancelling": "Se puede anular sin coste hasta 10 días antes del evento. Después se cobra el 50 %.",
        "unpaid": "La factura F-2026-041 de Hotel Brisa, de 2.300 €, está vencida.",
        "prices": "Código: P-101 | Producto: Croquetas | Precio: 3,75",
    }
    ws.add_texts("firm", texts)
    for query in ("factura 7781", "P-999"):
        result = ws.find(query)
        assert (result.hits, len(result.notices)) == ([], 1), query
    assert ws.search("P-101")[0].ref == "document:firm/prices"
    assert ws.search("¿qué facturas están vencidas, aparte de la factura 7781?")[0].ref == "document:firm/unpaid"
