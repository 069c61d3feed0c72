"""PDF: the lines and bookmarks that PDFium finds, made into paragraphs, headings and pages."""

import math
import re
import threading
from collections import defaultdict
from contextlib import closing
from statistics import mode

import pypdfium2 as pdfium
from pypdfium2 import raw

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters.archive import ENCRYPTED
from legajo.knowledge.converters.converted import Converted, stated_title
from legajo.knowledge.converters.limits import MAX_CHARACTERS, MAX_PAGES, check_limit
from legajo.knowledge.converters.pdf_layout import Line, Span, in_reading_order, lines_of, without_running_lines
from legajo.knowledge.converters.pdf_paragraphs import Bookmark, write_pages

# PDFium is not thread-safe, even across files.
_LOCK = threading.Lock()
# PDFium writes these for a glyph with no letter, and for a hyphen that ends a line, whose line break it leaves out.
_HYPHEN_OR_UNKNOWN = re.compile("[\x00\x02\ufffe]")
_WORD = re.compile(r"[^\s\x02]+\x02?")
_SPELLINGS = str.maketrans(
    {"\x02": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\uf0b7": "•", "\uf0a7": "•"}
)
# A scan may carry a stamp or the scanner's name as real text.
_MAX_STAMP = 60


def read(content: bytes) -> Converted:
    with _LOCK, closing(_open(content)) as document:
        check_limit(len(document), MAX_PAGES, "pages")
        pages: list[list[Line]] = []
        scanned: list[int] = []
        length = 0
        for index in range(len(document)):
            with closing(document[index]) as page, closing(page.get_textpage()) as text:
                length += text.count_chars()
                check_limit(length, MAX_CHARACTERS, "characters of text")
                pages.append(lines_of(_words(text)))
                if _is_scanned(page, pages[-1]):
                    scanned.append(index + 1)
        bookmarks = _bookmarks(document)
        title = stated_title(document.get_metadata_value("Title"))
    if scanned and len(scanned) >= sum(bool(lines) or number in scanned for number, lines in enumerate(pages, 1)):
        raise UnreadableDocument("The PDF is scanned: its pages are pictures with no text. Run OCR on it first.")
    pages = [in_reading_order(lines) for lines in without_running_lines(pages)]
    return write_pages(pages, bookmarks, title, {"scanned_pages": ", ".join(map(str, scanned))})


def _open(content: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in {raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY}:
            raise UnreadableDocument(ENCRYPTED) from error
        raise


def _is_scanned(page: pdfium.PdfPage, lines: list[Line]) -> bool:
    if sum(len(line.text) for line in lines) > _MAX_STAMP:
        return False
    if not lines:
        return bool(raw.FPDFPage_CountObjects(page))
    width, height = page.get_size()
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return any((right - left) * (top - bottom) > width * height / 2 for left, bottom, right, top in boxes)


def _words(page: pdfium.PdfTextPage) -> list[Span]:
    """Measured as if the page were turned to be read. Stamps that run up a side margin are left out."""
    matches = list(_WORD.finditer(_characters(page)))
    handle, first, last = page.raw, raw.FS_RECTF(), raw.FS_RECTF()
    turns = [round(raw.FPDFText_GetCharAngle(handle, match.start()) / (math.pi / 2)) % 4 for match in matches]
    if not turns:
        return []
    usual, words = mode(turns), []
    for match in matches:
        raw.FPDFText_GetLooseCharBox(handle, match.start(), first)
        raw.FPDFText_GetLooseCharBox(handle, match.end() - 1, last)
        left, right = min(first.left, last.left), max(first.right, last.right)
        bottom, top = min(first.bottom, last.bottom), max(first.top, last.top)
        for _ in range(usual):
            left, right, bottom, top = -top, -bottom, left, right
        spelled = match[0].translate(_SPELLINGS).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        words.append(Span(spelled, left, right, bottom, max(top - bottom, 1.0)))
    upright = [word for word, turn in zip(words, turns, strict=True) if turn == usual]
    left, right = min(word.left for word in upright), max(word.right for word in upright)
    return [word for word in words if word.right >= left and word.left <= right]


def _characters(page: pdfium.PdfTextPage) -> str:
    """The page's text, with each character at PDFium's index for it."""
    count = page.count_chars()
    text: str = page.get_text_range()
    if len(text) != count:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF)) for index in range(count))
    return _HYPHEN_OR_UNKNOWN.sub(lambda m: "\x02" if raw.FPDFText_IsHyphen(page, m.start()) else "\ufffd", text)


def _bookmarks(document: pdfium.PdfDocument) -> dict[int, list[Bookmark]]:
    by_page = defaultdict(list)
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        if destination is not None and (index := destination.get_index()) is not None:
            by_page[index].append(Bookmark(bookmark.level + 1, bookmark.get_title()))
    return by_page
