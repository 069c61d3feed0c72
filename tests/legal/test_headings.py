import pytest

from legajo.legal import describe_provision, heading_provisions

HEADINGS = {
    "Artículo noveno.": "article 9",
    "Artículo\u00a09. Objeto": "article 9",
    "Arti\u0301culo 9": "article 9",
    "**Artículo 9.** Objeto": "article 9",
    "Art. 348 bis. Derecho de separación": "article 348 bis",
    "Art. 2º": "article 2",
    "ARTÍCULO 5°.- Objeto": "article 5",
    "Artículo 1o.- Objeto": "article 1",
    "Artículo 1.902": "article 1902",
    "Artículo 7. 30 días de plazo": "article 7",
    "Artículo 7. A quién se aplica": "article 7",
    "Artículo ochenta y cinco": "article 85",
    "Artículo ciento seis quáter": "article 106 quater",
    "Artículo mil novecientos dos": "article 1902",
    "Artículo dos mil trescientos catorce": "article 2314",
    "Artículo setenta y seis f)": "article 76 f",
    "Artículo 17-A": "article 17 a",
    "Artículo 111-1. Derecho civil": "article 111-1",
    "Artículo 2.2.1.4. Ámbito": "article 2.2.1.4",
    "Artículo 160 tervicies": "article 160 tervicies",
    "Artículo 160 novies": "article 160 nonies",
    "Artículo 160 quatertricies": "article 160 quatertricies",
    "Artículo único. Aprobación": "article sole",
    "Artículo segundo transitorio": "transitional 2",
    "Arts. 158 y 159": "article 158|article 159",
    "Artículos 629 a 632.": "article 629|article 630|article 631|article 632",
    "Artículo 12 a 14.": "article 12|article 13|article 14",
    "Arts. 7 bis a 9 bis.": "article 7 bis|article 8 bis|article 9 bis",
    "Artículos 1 a 99999": "article 1|article 99999",
    "Disposición adicional primera": "additional 1",
    "Disposición adicional vigésimo segunda": "additional 22",
    "Disposición transitoria decimoctava": "transitional 18",
    "Disposición final 3.ª": "final 3",
    "Disposición derogatoria única.": "repealing sole",
    "Disposición final. Entrada en vigor": "final sole",
    "Article IV": "article 4",
    "Article twenty-one": "article 21",
    "Section 12A Duties": "section 12 a",
    "§ 12": "section 12",
    "Clause 7.2 Notice": "clause 7.2",
    "Cláusula quinta. Precio": "clause 5",
    "QUINTA.- Precio": "clause 5",
}


@pytest.mark.parametrize(("title", "keys"), HEADINGS.items())
def test_a_heading_defines_its_provisions(title, keys):
    assert heading_provisions(title) == keys.split("|")


@pytest.mark.parametrize(
    "title",
    [
        "",
        "Sección 2.ª De la junta",
        "CAPÍTULO I",
        "Disposiciones generales",
        "Disposiciones adicionales",
        "Artículos de oficina",
        "Artes gráficas",
        "Primera reunión",
        "Reforma del artículo 5",
    ],
)
def test_other_headings_define_none(title):
    assert heading_provisions(title) == []


def test_keys_read_as_text():
    keys = ["article 348 bis", "additional 1", "repealing sole"]
    assert [describe_provision(key) for key in keys] == [
        "article 348 bis",
        "additional provision 1",
        "sole repealing provision",
    ]
