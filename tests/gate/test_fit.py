import pytest

from legajo.knowledge.converters import convert
from legajo.knowledge.documents import Content
from legajo.tasks.gate.fit import Support, odds_against
from legajo.tasks.gate.shelf import OpenLaw
from legajo.tasks.gate.statute import read_statute

ARTICLES = {"1": "Objeto.", "2": "Riego.", "3": "(Derogado)", "4": "Animales.", "4 bis": "Abejas.", "5": "Multas."}


@pytest.mark.parametrize(
    ("leads", "wrong"),
    [
        ({"4 bis": 1.2}, False),
        ({"4 bis": 2}, True),
        ({"2": 2}, True),  # a repealed article adds no distance
        ({"5": 2}, False),
        ({"5": 3}, True),
        ({"1": 2, "5": 2}, True),
    ],
)
def test_rivals_count_against_an_article_by_their_lead_and_their_nearness(leads, wrong):
    text = "".join(f"## Artículo {number}.\n\n{body}\n\n" for number, body in ARTICLES.items())
    document = convert("ley.md", text.encode())
    provisions = {f"article {number}": [heading] for number, heading in zip(ARTICLES, document.headings, strict=True)}
    law = OpenLaw(1, "Ley", read_statute(Content(document.text, list(document.headings), provisions, [], None), ["es"]))
    rivals = [Support(law, f"article {number}", lead) for number, lead in leads.items()]
    assert (odds_against(Support(law, "article 4", 0), rivals) > 1) == wrong
