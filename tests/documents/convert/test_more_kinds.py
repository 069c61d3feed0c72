"""The older Office formats, OpenDocument, JSON, XML, archives and other packages' converters."""

import json
import os
import subprocess
import sys

import pytest

from legajo.documents.convert import convert, documents_among
from legajo.errors import LimitExceeded, UnreadableDocument
from tests.documents.convert.files import docx, paragraph, zipped
from tests.documents.convert.more_files import INVOICE, mail, sample


@pytest.mark.parametrize("name", ["lease.doc", "lease.rtf", "lease.odt"])
def test_a_text_reads_as_it_shows(name):
    """The file has a deleted 900, a struck 30, a hidden word, a footnote and a raised 3."""
    converted = convert(name, sample(name))
    assert [heading.title for heading in converted.headings] == ["Artículo 1. Renta", "Artículo 2. Gastos"]
    assert converted.text.split("\n\n")[1:7] == [
        "La renta es de 950 euros. [Sin IVA.]",
        "El preaviso es de 60 días.",
        "Aforo: 10^3.",
        "Artículo 2. Gastos",
        "a) Agua",
        "b) Luz",
    ]
    assert converted.text.endswith("Arrendador | Irene Valcarce\nInquilino | Olmedo SL\nFianza | 1900\n")


@pytest.mark.parametrize("name", ["deck.ppt", "deck.odp"])
def test_slides_are_read_under_their_titles(name):
    converted = convert(name, sample(name))
    assert converted.headings[0].title == "Ventas"
    assert converted.text.endswith("Plan\n\nAbrir en Soria con Muñoz\n")


def test_opendocument_slides_keep_their_numbers_without_the_hidden_one():
    converted = convert("deck.odp", sample("deck.odp"))
    assert converted.pages == [0, *[converted.text.index("Plan")] * 2]
    assert "Borrador" not in converted.text


@pytest.mark.parametrize("content", [b"{\\rtf1 Renta}", b"<html><p>Renta", docx(paragraph("Renta"))])
def test_another_format_under_the_name_doc(content):
    assert convert("a.doc", content).text == "Renta\n"


def test_rtf_that_is_cut_off_is_reported_and_its_backslashes_are_text():
    with pytest.raises(UnreadableDocument, match="end is missing"):
        convert("a.rtf", sample("lease.rtf")[:-300])
    assert convert("a.rtf", rb"{\rtf1 C:\\v \{ \v x\v0 y}").text == "C:\\v { y\n"


def test_an_invoice_keeps_each_price_with_its_item():
    lines = convert("a.xml", INVOICE.encode()).text.strip().split("\n\n")
    assert lines[:2] == [
        "Facturae > Seller | Corporate Name: Almacén Muñoz SL | Post Code: 08001",
        "Facturae > Items > Line 1 | Item > Name: Caja 1 | Price: 1.10",
    ]
    assert lines[31:] == ["Facturae > Invoice Total: 121.50 (currency ID: EUR)"]


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_xml_in_the_encoding_that_it_declares(encoding):
    assert convert("a.xsig", INVOICE.replace("UTF-8", encoding).encode(encoding)) == convert("a.xml", INVOICE.encode())


def test_json_has_a_line_for_each_record_with_its_figures_as_typed():
    content = '{"clientes": [{"nombre": "Muñoz", "saldo": 12.50, "zonas": ["N", "S"]}, {"de_baja": true, "x": null}]}'
    assert convert("a.json", content.encode()).text == (
        "clientes 1 | nombre: Muñoz | saldo: 12.50 | zonas: N; S\n\nclientes 2 | de baja: true\n"
    )


def test_values_labelled_as_secrets_are_left_out():
    content = json.dumps({"user": "ana", "private_key": "walrus", "db": {"adminPassword": "walrus"}}).encode()
    assert convert("a.json", content).text == "user: ana | private key: [secret] | db > admin Password: [secret]\n"
    assert "walrus" not in convert("a.xml", b'<a password="walrus"><ApiKey>walrus</ApiKey></a>').text


@pytest.mark.parametrize(("name", "content"), [("a.json", b'{"a": 1,\n"b" 2}'), ("a.xml", b"<a>\n<b></a>")])
def test_broken_markup_is_reported_with_its_line(name, content):
    with pytest.raises(UnreadableDocument, match="line 2"):
        convert(name, content)


def test_an_archive_is_one_document_with_a_heading_for_each_file():
    files = {
        "año/b.md": "# Renta\n\n950",
        "a.zip": zipped({"c.eml": bytes(mail())}),
        "roto.docx": "x",
        **dict.fromkeys(["__MACOSX/._b.md", "run.exe", "package-lock.json"], '"walrus"'),
    }
    converted = convert("a.zip", zipped(files))
    outline = [(each.level, converted.text[each.start : each.end].strip("#\n ")) for each in converted.headings]
    assert outline == [(1, "a.zip"), (2, "c.eml"), (1, "año/b.md"), (2, "Renta")]
    assert "La vista es el jueves." in converted.text
    assert "walrus" not in converted.text
    assert converted.metadata["unread"].startswith("roto.docx: The file is damaged")
    with pytest.raises(UnreadableDocument, match=r"Nothing in it can be read\. roto\.docx"):
        convert("a.zip", zipped({"roto.docx": "x"}))


@pytest.mark.parametrize("encoding", ["utf-8", "cp850"])
def test_names_in_an_archive_that_states_no_encoding(encoding):
    name = "Índice.txt".encode(encoding)
    content = zipped({"x" * (len(name) - 4) + ".txt": "a"}).replace(b"x" * (len(name) - 4) + b".txt", name)
    assert convert("a.zip", content).headings[0].title == "Índice.txt"


@pytest.mark.parametrize("inner", [{"a.zip": zipped({"a.txt": "x" * 6000})}, {"a.docx": docx(paragraph("x" * 6000))}])
def test_the_files_in_an_archive_share_its_limits(inner, monkeypatch):
    monkeypatch.setattr("legajo.documents.convert.mail.MAX_EXPANDED_BYTES", 10_000)
    assert convert("a.zip", zipped(inner)).text.count("x") >= 6000
    with pytest.raises(LimitExceeded, match="once expanded"):
        convert("a.zip", zipped(inner | {f"copy/{name}": content for name, content in inner.items()}))


def test_programs_own_files_are_not_documents():
    documents = {"facturas/F-12.xml", "clientes.json", "stock.json", "configuración de salas.xml", "web/README.md"}
    others = {"package-lock.json", "tsconfig.app.json", "client_secret_12.json", "credentials.json", "sitemap.xml"}
    project = {"web/package.json", "web/src/es.json", "web/logo.png", "api/pom.xml", "api/src/beans.xml"}
    assert documents_among(documents | others | project) == documents


def test_another_package_adds_a_converter(tmp_path):
    (tmp_path / "shout.py").write_text("def read(content):\n    return '# Title\\n\\n' + content.decode().upper()\n")
    (package := tmp_path / "shout-1.0.dist-info").mkdir()
    (package / "METADATA").write_text("Name: shout\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[legajo.converters]\nshout = shout:read\n")
    program = (
        "from legajo.documents.convert import *; from legajo.documents.convert import documents_among, edition\n"
        "print(convert('a.SHOUT', b'hey').text.split(), documents_among(['a.shout']), edition('a.shout'))\n"
        "convert('a.shout', bytes([255]))"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert run.stdout.startswith("['#', 'Title', 'HEY'] {'a.shout'}")
    assert run.stdout.endswith(" shout 1.0\n")
    assert "UnreadableDocument: The converter shout:read failed (UnicodeDecodeError)" in run.stderr
