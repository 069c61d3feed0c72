import pytest

from legajo.documents.catalogue import Content
from legajo.documents.convert import convert
from legajo.gate import references
from legajo.gate.prose import Claim
from legajo.gate.references import Support, odds_against
from legajo.gate.statutes import OpenLaw, read_statute

ARTICLES = {"1": "Objeto.", "2": "Riego.", "3": "(Derogado)", "4": "Animales.", "4 bis": "Abejas.", "5": "Multas."}


def law_of(articles):
    text = "".join(f"## Artículo {number}.\n\n{body}\n\n" for number, body in articles.items())
    document = convert("ley.md", text.encode())
    provisions = {f"article {number}": [heading] for number, heading in zip(articles, document.headings, strict=True)}
    content = Content(document.text, list(document.headings), provisions, [], None)
    return OpenLaw(1, "Ley", read_statute(content, ["es"]))


def test_a_term_that_only_the_cited_article_has_speaks_for_it():
    law = law_of({"1": "La garantía dura tres años.", "2": "La garantía se suspende durante la reparación."})
    first, second = (Support(law, f"article {number}", 0) for number in (1, 2))
    claim = Claim("La garantía dura 36 meses", [], (0, 0))
    assert references._alone_gives_the_figure(claim, first, second)
    assert not references._alone_gives_the_figure(claim, second, first)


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
    law = law_of(ARTICLES)
    rivals = [Support(law, f"article {number}", lead) for number, lead in leads.items()]
    assert (odds_against(Support(law, "article 4", 0), rivals) > 1) == wrong
