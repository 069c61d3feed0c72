"""Each ranking weight earns its place: at zero, the answer to its query loses ground. The texts are fictional."""

from dataclasses import fields, replace

import pytest

from legajo.search import tuning

FILMS = {f"other-{n}": f"# Film {n}\n\nA film whose director was born in a small town." for n in range(4)}
LAW = "# Ley 3/2003, de Faros\n\nEl faro se enciende al anochecer.\n" + "".join(
    f"## Artículo {n}\nNorma {n} del puerto.\n" for n in range(1, 6)
)
# For each weight: a query, its answer, and the other documents. A list is a run of events.
CASES = {
    "keyword": (
        "Olmedo warranty dispute",
        "Minutes: parking, the canteen menu, the summer party, and a word with Olmedo about his warranty.",
        {"a": "How to claim under the guarantee."},
    ),
    "all_words": (
        "blue folder",
        "The auditors took the ledgers, two laptops, a blue lamp and a folder of receipts on Monday.",
        {"a": "Blue binders.", "b": "Folders.", "c": "Blue file covers"},
    ),
    "few_words": (
        "where do I park",
        "Hay doce plazas en el sótano, que se reservan cada semana en la recepción del edificio con el conserje.",
        {"a": "Se inundó el almacén"},
    ),
    "rerank": (
        "How long is the trial period?",
        "New staff are on probation for six months.",
        {"a": "The trial of the long-serving clerk was a sad period."},
    ),
    "title": (
        "who runs Blue Harbour",
        "# Blue Harbour\n\nA warehouse near the ring road, leased until 2030, with forty bays and a cold store.",
        {"a": "# Fleet\n\nThe ferry runs to Blue Harbour."},
    ),
    "aside": ("¿cuándo se enciende el faro?", LAW + "## Artículo 6\nLa linterna del faro lucirá de noche.", {}),
    "glossary": (
        "cuantas pagas extra me tocan",
        "# Ley 7/2001\n## Artículo 9\nEn julio y diciembre se abonarán gratificaciones extraordinarias.",
        {"a": "Los uniformes se entregan en verano."},
    ),
    "link": (
        "Where was the director of Salt Harbour born?",
        "# Irene Valcarce\n\nShe grew up in Ponferrada and studied chemistry.",
        {"film": "# Salt Harbour\n\nSalt Harbour is a film directed by Irene Valcarce.", **FILMS},
    ),
    "shared_name": (
        "Where was the director of Salt Harbour born?",
        "The chemistry prize went to Irene Valcarce, of Ponferrada.",
        {"film": "# Salt Harbour\n\nSalt Harbour is a film made by Irene Valcarce.", **FILMS},
    ),
    "missing_words": (
        "Where was the director of Salt Harbour born?",
        "The chemistry prize went to Irene Valcarce, who was born in Ponferrada.",
        {"film": "# Salt Harbour\n\nSalt Harbour is a film made by Irene Valcarce.", **FILMS},
    ),
    "period": (
        "What price cut did Acme want in March?",
        "Acme asked for ten per cent off.",
        [("Acme asked for ten per cent off.", "2026-03-12"), ("Acme wants a price cut on freight.", "2026-05-02")],
    ),
    "neighbour": (
        "Which courier is used for Lisbon?",
        "Tom: The green one.",
        [
            ("Eva: The parcel was late.", "2026-05-01 10:00"),
            ("Ana: Which courier do we use for Lisbon?", "2026-05-02 10:00"),
            ("Tom: The green one.", "2026-05-02 10:01"),
        ],
    ),
}


@pytest.mark.parametrize("name", [field.name for field in fields(tuning.Weights)])
def test_the_answer_loses_ground_without_the_weight(ws, name):
    query, answer, others = CASES[name]
    if isinstance(others, list):
        for text, at in others:
            ws.memory.log_event("message", "", text, at=at)
    else:
        ws.add_texts("docs", {"x": answer, **others})

    def lead():
        scores = {hit.text: hit.signals["score"] for hit in ws.search(query, threshold=0, limit=20)}
        return scores.pop(next(text for text in scores if answer.endswith(text))) - max(scores.values())

    searcher, fitted = ws._services.searcher, lead()
    searcher.tuning = replace(searcher.tuning, weights=replace(searcher.tuning.weights, **{name: 0.0}))
    assert fitted > lead() + 0.01
