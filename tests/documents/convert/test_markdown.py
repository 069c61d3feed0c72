import subprocess
import sys

import pytest

from legajo.documents.convert import convert, convert_text
from tests.documents.convert.files import outline

NOTE = "---\ntitle: Viajes\nstatus: vigente\n---\n# Dietas\n\n| País | Euros |\n|---|--:|\n| España | 53 |\n\nFin.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_front_matter_goes_and_every_line_keeps_its_number(encoding, newline):
    note = convert("A.MD", NOTE.replace("\n", newline).encode(encoding))
    assert (note.title, note.metadata["status"], outline(note)) == ("Viajes", "vigente", [(1, "Dietas")])
    numbered = dict(enumerate(note.text.split("\n"), note.first_line))
    assert (numbered[5], numbered[9], numbered[11]) == ("# Dietas", "País: España | Euros: 53", "Fin.")


def test_front_matter_that_yaml_forbids_keeps_its_fields():
    note = convert_text("---\ntitle: Guide: meals\nowner: @ana\ntags:\n- a\n- b\n---\nText\n")
    assert (note.metadata, note.text) == ({"title": "Guide: meals", "owner": "@ana", "tags": "a, b"}, "Text\n")
    prose = "---\nNote: one: two\nand more words\n---\nText\n"
    assert convert_text(prose).text == prose


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("La señora Ibáñez pagará el día cinco.", encoding) for encoding in ("cp1252", "mac-roman", "cp850")),
        ("The tenant’s fee is £40 – due in May.", "cp1252"),
        ("租金每月五日之前支付。", "gbk"),
        ("Арендная плата вносится ежемесячно.", "cp1251"),
        pytest.param("plain " * 50_000 + "año", "utf-8", id="late accent"),
    ],
)
def test_text_in_an_old_encoding(text, encoding):
    assert convert("a.txt", text.encode(encoding)).text == text


def test_a_table_in_code_is_left_alone():
    text = "```\n| a | b |\n|---|---|\n| 1 | 2 |\n```\n"
    assert convert_text(text).text == text


@pytest.mark.parametrize(
    ("text", "title"),
    [("# Plan\n\n## Costs\n", "Plan"), ("Plan\n====\ntext", "Plan"), ("x\n\n## A\n\n## B\n", ""), ("text", "")],
)
def test_title(text, title):
    assert convert_text(text).title == title


def test_text_is_normalised_and_storable():
    assert convert_text("an\u0303o\x00 \ud800\x1b[32mverde\x1b[0m\r\n").text == "año verde\n"


def test_a_law_with_only_a_title_marked_gets_its_articles():
    law = convert_text("# Ley\n\n**Artículo 1. Objeto.**\n\nTexto.\n\n**Artículo 2. Ámbito.**\n\nTexto.\n")
    assert outline(law) == [(1, "Ley"), (2, "Artículo 1. Objeto."), (2, "Artículo 2. Ámbito.")]


def test_no_library_of_a_format_is_loaded_before_its_first_file():
    code = "import sys, legajo.documents.convert; print({'lxml', 'pypdfium2', 'python_calamine'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("table", ["| # | Name |\n|---|---|\n| 1 | Ana |\n", "| A | B |\n|---|---|\n| 1 | 2 |\n---\n"])
def test_a_table_makes_no_heading(table):
    note = convert_text(f"## One\n\n{table}\n## Two\n")
    assert outline(note) == [(2, "One"), (2, "Two")]
    assert note.text[note.headings[1].start :] == "## Two\n"
