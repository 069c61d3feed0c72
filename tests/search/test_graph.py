import pytest

FILLER = {f"other-{n}": f"# Film {n}\n\nA film whose director was born in a small town." for n in range(8)}
FILM = "# Salt Harbour\n\nSalt Harbour is a film directed by Irene Valcarce."
PERSON = "# Irene Valcarce\n\nShe grew up in Ponferrada and studied chemistry."
QUESTION = "Where was the director of Salt Harbour born?"


def top(ws, **options):
    return [hit.document for hit in ws.search(QUESTION, threshold=0, limit=3, **options)]


def test_a_mentioned_title_is_reached_whichever_was_added_first(ws):
    ws.add_texts("films", {"film": FILM, **FILLER})
    ws.add_texts("people", {"person": PERSON})
    film, person, _ = ws.search(QUESTION, threshold=0, limit=3)
    assert (film.document, film.via, person.document) == ("film", None, "person")
    assert person.via.startswith("document:films/film")
    assert "person" not in top(ws, graph=False)


def test_the_graph_stays_inside_the_scope(ws):
    ws.add_texts("films", {"film": FILM, **FILLER})
    ws.add_texts("people", {"person": PERSON}, department="hr")
    assert "person" in top(ws, department="hr")
    assert all(hit.base == "films" for hit in ws.search(QUESTION, threshold=0, limit=50, department="sales"))


def test_an_edit_removes_the_edge(ws):
    ws.add_texts("films", {"film": FILM, "person": PERSON, **FILLER})
    ws.add_texts("films", {"film": "# Salt Harbour\n\nSalt Harbour is a film."})
    assert "person" not in top(ws)


@pytest.mark.parametrize("link", ["[[anexo-b|the annex]]", "[the annex](../anexo-b.md#top)", "note:anexo-b.md"])
def test_links_between_notes_are_followed_for_two_hops(ws, link):
    ws.memory.write_semantic("expenses", f"Expense claims follow {link}.")
    ws.memory.write_semantic("anexo-b", "Forty euros a day. See [[tabla-c]].")
    ws.memory.write_semantic("tabla-c", "Sixty abroad.")
    reached = {hit.ref: hit.via for hit in ws.search("what is the cap on expense claims?", threshold=0)}
    assert reached["note:anexo-b.md"].startswith("note:expenses.md")
    assert reached["note:tabla-c.md"].startswith("note:anexo-b.md")


def test_a_decision_leads_to_its_lesson_and_back(ws):
    lesson = ws.memory.add_lesson("Small suppliers answer faster", "seen twice")
    ws.memory.log_decision("The printer contract ended", ["renew", "change"], "Change", "Price", lessons=[lesson])
    assert ws.search("printer contract", threshold=0)[1].via == "decision:1, which links to it"
    assert ws.search("small suppliers", threshold=0)[1].via == "lesson:1, to which it links"
