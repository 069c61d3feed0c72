import pytest

from legajo.documents.outline import find_outline

LAW = """TÍTULO I
Disposiciones generales
CAPÍTULO I. Del objeto
Artículo 1. Objeto.
Esta ley regula los faros, según lo que dispone el
artículo 5 de la Ley de Costas y lo previsto en el
Artículo 9. Nada más se regula.
Artículo 2 bis. Ámbito.
Artículo 7 de la Constitución se aplica también.
1. Faros del Estado
2. Faros de las islas
Disposición final primera. Entrada en vigor.
Mañana.
"""
OUTLINE = [
    (1, "TÍTULO I Disposiciones generales"),
    (2, "CAPÍTULO I. Del objeto"),
    (3, "Artículo 1. Objeto."),
    (3, "Artículo 2 bis. Ámbito."),
    (1, "Disposición final primera. Entrada en vigor."),
]


def outline(text):
    return [(heading.level, heading.title) for heading in find_outline(text)]


def test_divisions_nest_and_references_are_not_headings():
    assert outline(LAW) == OUTLINE


@pytest.mark.parametrize("page", ["", " ........ 3", " 3", "\t12"])
def test_a_table_of_contents_is_not_the_outline(page):
    contents = "ÍNDICE\n" + "".join(f"{title}{page}\n" for _, title in OUTLINE)
    headings = find_outline(contents + LAW)
    assert [(heading.level, heading.title) for heading in headings] == OUTLINE
    assert headings[0].start == len(contents)


@pytest.mark.parametrize(
    "label",
    [
        *["Art. 5.", "ARTÍCULO 5º", "Articulo 5", "Artículo\xa05.", "Artículo noveno.", "Artículo ochenta y cinco"],
        *["Arts. 3 a 9.", "Sección 2.ª Del pago", "LIBRO PRIMERO", "Cláusula tercera. Precio", "SEGUNDA.- Precio"],
        *["Article 12: Fees", "CHAPTER IV", "Section 4.2 Notices", "ANEXO II", "DISPOSICIONES TRANSITORIAS"],
    ],
)
def test_wordings(label):
    text = f"Artículo 1.\nUn texto.\n\n{label}\nOtro texto.\n"
    assert [title for _, title in outline(text)] == ["Artículo 1.", label.replace("\xa0", " ")]


def test_text_that_runs_on_in_the_heading_line_belongs_to_the_section():
    text = "Artículo 1. Objeto. La ley regula los faros.\nArt. 2. Todo faro tendrá luz.\nArt. 3. Nadie la apagará.\n"
    found = [(heading.title, text[heading.end :][:7]) for heading in find_outline(text)]
    assert found == [("Artículo 1. Objeto.", "La ley "), ("Art. 2.", "Todo fa"), ("Art. 3.", "Nadie l")]


def test_numbered_headings_are_told_from_lists():
    text = "1. Scope\nBring:\n1. Boots\n2. Rope\nThat is all.\n2. Pay\n2.1 Overtime\nDouble.\n25 Main Street\nVigo\n"
    assert outline(text) == [(1, "1. Scope"), (1, "2. Pay"), (2, "2.1 Overtime")]


@pytest.mark.parametrize("text", ["", "Just a note.\n", "Chapter 7\nis the one to read.\n", "1. Milk\n2. Eggs\n"])
def test_ordinary_text_has_none(text):
    assert outline(text) == []
