import json

import pytest

from legajo import Caller
from legajo.documents.reading import PAGE_CHARS
from legajo.errors import InvalidInput, NotFound, UnreadableDocument
from tests.agent.office import HOLIDAYS, LAW, fill


@pytest.fixture
def ws(ws):
    return fill(ws)


def pages(ws, document, **where):
    offset = 0
    while offset is not None:
        reading = ws.read(document, offset=offset, **where)
        yield reading
        offset = reading.next_offset


def test_a_document_goes_by_any_of_its_names(ws):
    names = ["document:laws/2020/huertos.md", "laws/2020/huertos.md", "2020/huertos.md", "HUERTOS.md", "huertos"]
    for name in [*names, "ley 7/2020, de huertos urbanos", "Ley 7/2020", "Ley de Huertos Urbanos", "LHU"]:
        reading = ws.read(name)
        assert (reading.text.strip(), reading.next_offset) == (LAW.strip(), None), name


def test_a_shared_file_name_asks_for_the_ref(ws):
    ws.add_texts("staff", {"old/huertos.md": "Another."})
    with pytest.raises(InvalidInput, match=r"laws/2020/huertos\.md, document:staff/old/huertos\.md"):
        ws.read("huertos.md")
    assert ws.read("huertos.md", base="staff").text.strip() == "Another."


def test_a_document_out_of_scope_looks_like_one_that_does_not_exist(ws):
    sales = ws.acting_as(Caller("ana", "reader", ("sales",)))
    with pytest.raises(NotFound) as hidden:
        sales.read("merger.m")
    assert "board" not in str(hidden.value)
    with pytest.raises(NotFound):
        sales.read("document:board/merger.md")
    with pytest.raises(NotFound, match=r"Nearest: document:board/merger\.md"):
        ws.read("merger.m")


def test_a_section_is_found_by_heading_path_or_provision(ws):
    for name in ["art. 9", "Artículo 9", "ARTICULO NOVENO", "9", "TÍTULO I > Artículo noveno."]:
        (excerpt,) = ws.read("huertos.md", section=name).excerpts
        assert excerpt.text.strip().startswith("### Artículo noveno."), name
        assert excerpt.text.strip().endswith("por semana.")
        assert excerpt.heading.endswith("TÍTULO I > Artículo noveno.")
    first_title = ws.read("huertos.md", section="titulo I").text
    assert "regar" in first_title
    assert "multa" not in first_title
    assert "multa" in ws.read("huertos.md", section="sanciones").text
    with pytest.raises(NotFound, match=r'No section "art\. 90"'):
        ws.read("huertos.md", section="art. 90")


def test_a_keyword_ignores_case_accents_and_line_breaks(ws):
    for keyword in ["companias", "compan\u0303i\u0301as", "REGAR LA PARCELA"]:
        reading = ws.read("huertos.md", keyword=keyword)
        assert reading.matches == 1
        assert "dos veces por semana" in reading.text
        assert "multa" not in reading.text
    assert ws.read("huertos.md", keyword="parcela").matches == 2
    assert ws.read("huertos.md", keyword="parcela", section="art. 19").matches == 1
    assert ws.read("huertos.md", keyword="(.*").text == ""


def test_a_keyword_that_names_a_provision_opens_it(ws):
    (excerpt,) = ws.read("huertos.md", keyword="artículo 9").excerpts
    assert "regar" in excerpt.text


def test_a_figure_or_another_laws_article_is_looked_for_as_text(ws):
    ws.add_texts("laws", {"riego.md": LAW + "\nEn 9 días, según el artículo 9 del Código Civil.\n"}, wait=False)
    for keyword in ("9 días", "artículo 9 del Código Civil"):
        (excerpt,) = ws.read("riego.md", keyword=keyword).excerpts
        assert excerpt.heading.endswith("Sanciones"), keyword


def test_a_hit_is_read_on_from_its_start(ws):
    hit = ws.search(HOLIDAYS, bases="staff", rerank=False)[0]
    reading = ws.read(hit.ref, offset=hit.start)
    assert reading.text.startswith(hit.text)
    assert (reading.excerpts[0].line, reading.metadata) == (hit.line, {"status": "in force"})
    with pytest.raises(InvalidInput, match="past the end"):
        ws.read(hit.ref, offset=10**6)


def test_pages_cover_a_long_document_and_every_match_once(ws):
    text = "".join(f"## Part {n}\n\n{'Filler words here. ' * 120}needle{n}x.\n\n" for n in range(25))
    ws.add_texts("long", {"long.md": text}, wait=False)
    read = list(pages(ws, "long.md"))
    assert "".join(page.text for page in read).strip() == text.strip()
    assert max(len(page.text) for page in read) <= PAGE_CHARS
    assert [entry.title for entry in read[0].outline] == [f"Part {n}" for n in range(25)]
    assert ws.read("long.md", offset=read[0].outline[20].offset).text.startswith("## Part 20")
    windows = "".join(page.text for page in pages(ws, "long.md", keyword="needle"))
    assert [windows.count(f"needle{n}x") for n in range(25)] == [1] * 25


def test_an_unreadable_document_gives_its_cause(ws):
    ws.upload("staff", "broken.pdf", b"%PDF-1.4 nothing")
    with pytest.raises(UnreadableDocument, match=r"broken\.pdf could not be read"):
        ws.read("broken.pdf")


def test_the_command(ws, legajo):
    assert "dos veces por semana" in legajo("read", "LHU", "--section", "art. 9").stdout
    assert "multa" in json.loads(legajo("read", "huertos.md", "--keyword", "abandono", "--json").stdout)["text"]
