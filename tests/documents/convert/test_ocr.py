"""Scans and pictures, read by the real models. The pages are small, since each takes seconds."""

import io
import socket
import sys

import pypdfium2 as pdfium
import pytest
from PIL import Image

from legajo.cli.document_commands import hit_text
from legajo.documents.convert import convert
from legajo.documents.convert import pdf as ocr
from legajo.documents.convert.converted import reporting
from legajo.errors import LimitExceeded, UnreadableDocument
from tests.documents.convert.files import PICTURE, column, draw, lines, pdf
from tests.documents.convert.test_pdf import LEFT, RIGHT
from tests.documents.convert.test_pdf_tables import NAMED, PORTS, cells

NOTICE = "La indemnización del señor Muñoz vence en junio."


def picture(page):
    """The top of a page, as a scanner sees it."""
    return pdfium.PdfDocument(pdf([page]))[0].render(2, crop=(40, 560, 40, 30)).to_pil().copy()


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def joined(*files):
    whole, buffer = pdfium.PdfDocument.new(), io.BytesIO()
    for file in files:
        whole.import_pages(pdfium.PdfDocument(file))
    whole.save(buffer)
    return buffer.getvalue()


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)


def test_only_the_scanned_page_is_recognised_with_progress_and_no_connection(monkeypatch):
    content = joined(pdf([column(LEFT)]), saved(picture(draw(NOTICE, 72, 700)), "PDF"))
    told, connections = [], []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: connections.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda *address: connections.append(address))
    ocr._engine.cache_clear()
    with reporting(lambda *step: told.append(step), "a.pdf"):
        document = convert("a.pdf", content)
    assert document.text[document.pages[1] :] == f"{NOTICE}\n"
    assert document.metadata == {"ocr": "page 2"}
    assert told == [("OCR of a.pdf", 0, 1), ("OCR of a.pdf", 1, 1)]
    assert not connections


def test_a_hit_says_that_it_came_from_ocr(ws, tmp_path):
    (tmp_path / "aviso.pdf").write_bytes(saved(picture(draw(NOTICE, 72, 700)), "PDF"))
    ws.add("avisos", tmp_path / "aviso.pdf")
    [hit] = ws.search("indemnización Muñoz", mode="keyword", threshold=0)
    assert (hit.text, hit.page, hit.metadata) == (NOTICE, 1, {"ocr": "page 1"})
    assert "Read by OCR" in hit_text(hit, "")


def test_slanted_columns_and_a_table_in_a_tiff_of_two_pages():
    columns = picture(column(LEFT) + column(RIGHT, left=300, top=716)).rotate(2, Image.BICUBIC, fillcolor="white")
    document = ocr.read_pictures(saved(columns, "TIFF", save_all=True, append_images=[picture(cells(PORTS, step=18))]))
    assert lines(document) == [" ".join(LEFT + RIGHT), *NAMED]
    assert document.metadata == {"ocr": "pages 1-2"}


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_page_that_was_scanned_turned(degrees):
    assert lines(ocr.read_pictures(saved(picture(column(LEFT)).rotate(degrees, expand=True), "JPEG"))) == [
        " ".join(LEFT)
    ]


def test_black_letters_on_nothing():
    letters = Image.new("RGBA", (1064, 404))
    letters.putalpha(picture(draw(NOTICE, 72, 700)).convert("L").point(lambda value: 255 - value))
    assert lines(ocr.read_pictures(saved(letters, "PNG"))) == [NOTICE]


def test_a_picture_with_no_words_is_an_empty_document():
    assert ocr.read_pictures(saved(Image.new("RGB", (1, 1), "blue"), "PNG")).text == ""


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 20_000])
def test_a_huge_picture_is_refused(side):
    with pytest.raises(LimitExceeded, match="pixels"):
        ocr.read_pictures(saved(Image.new("1", (side, side)), "PNG"))


@pytest.mark.parametrize("stamp", ["", draw("Scanned with a phone", 72, 300), column(LEFT[:4], top=55)])
def test_without_the_extra_a_scan_is_refused_with_its_name(no_extra, stamp):
    with pytest.raises(UnreadableDocument, match=r"scanned.*pip install.*rapidocr"):
        convert("a.pdf", pdf([PICTURE + stamp, "", PICTURE + stamp]))


def test_without_the_extra_a_picture_is_refused_and_scanned_pages_are_named(no_extra, ws):
    with pytest.raises(UnreadableDocument, match=r"picture.*pip install.*rapidocr"):
        ocr.read_pictures(saved(Image.new("RGB", (9, 9)), "PNG"))
    (warning,) = ws.upload("docs", "a.pdf", pdf([column(LEFT), PICTURE]), wait=False).warnings
    assert warning.startswith("Not all of document:docs/a.pdf was read. Scanned pages: 2.")
    assert 'pip install "rapidocr' in warning
