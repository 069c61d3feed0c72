"""The ways in which people ask for a memory, at the default threshold."""

import pytest


@pytest.fixture
def firm(ws):
    ws.memory.log_event("error", "legal", "Se nos pasó el plazo de contestación a la demanda de Soler", 9)
    ws.memory.log_event("call", "sales", "Globex cancelled their subscription because onboarding was too slow", 8)
    ws.memory.write_semantic("legal/estilo", "Tratamos a los clientes de usted.")
    return ws


def refs(hits):
    return [hit.ref for hit in hits]


def test_asking_what_is_known_of_something_finds_what_names_it(firm):
    expected = {
        "¿Qué sabemos de Soler?": ["event:1"],
        "hablame de soler": ["event:1"],
        "What do we know about Globex?": ["event:2"],
        "What do we know about Initech?": [],
    }
    assert {query: refs(firm.search(query)) for query in expected} == expected


def test_a_ref_finds_its_memory_within_the_scope(firm):
    assert refs(firm.search("event:1")) == ["event:1"]
    assert refs(firm.search("note:legal/estilo.md")) == ["note:legal/estilo.md"]
    assert firm.search("event:1", department="sales") == []
