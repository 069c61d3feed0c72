"""PDFs and pictures: the text that a page holds, or what the `ocr` extra reads where it is a scan."""

import ctypes
import io
import math
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import groupby
from pathlib import Path
from statistics import median, mode
from typing import TYPE_CHECKING, Any, NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from legajo.core.text import one_line
from legajo.documents.convert.converted import (
    INSTALL_OCR,
    MAX_CHARACTERS,
    MAX_PAGES,
    Converted,
    check_limit,
    has_ocr,
    report_ocr,
    stated_title,
)
from legajo.documents.convert.office_parts import ENCRYPTED
from legajo.documents.convert.pdf_blocks import Bookmark, lines_and_ruled_rows, write_pages
from legajo.documents.convert.pdf_layout import Box, Page, Span, lines_of, with_fields
from legajo.errors import LimitExceeded, UnreadableDocument

if TYPE_CHECKING:
    from PIL.Image import Image


MAX_SCANNED_PAGES = 2000
MAX_PIXELS = 120_000_000
# In pixels: about 170 to the inch on A4. The engine scales a larger picture down to this.
LONGEST_SIDE = 2000
# Pictures are measured as if they were A4, in points, since that is what the layout of a page is judged in.
_PAGE_HEIGHT = 842
# The engine's confidence in a line: under the first it is noise, and under the second the page may be turned.
_LEGIBLE = 0.5
_SURE = 0.85
# Pillow would otherwise also take PostScript under a picture's name, and run Ghostscript on it.
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP")
# A page takes about 1 GB and every core, so pages wait for each other.
_OCR_LOCK = threading.Lock()
# PDFium is not thread-safe, even across files.
_PDFIUM_LOCK = threading.Lock()

# PDFium writes these for a glyph with no letter, and for a hyphen that ends a line, whose line break it leaves out.
_HYPHEN_OR_UNKNOWN = re.compile("[\x00\x02\ufffe]")
_WORD = re.compile(r"[^\s\x02]+\x02?|\x02")
_SPELLINGS = str.maketrans(
    {"\x02": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\uf0b7": "•", "\uf0a7": "•"}
)
_BOLD_FONT = re.compile(rb"(?i)bold|black|heavy|demi|-medi$|cmbx|sfbx")
# A scan may carry a stamp or the scanner's name as real text: this many characters, beside any in its margins.
_MAX_STAMP = 60
# Past these a page or a path is a drawing, and is not searched for the lines of a table.
_MAX_PATHS = 20_000
_MAX_SEGMENTS = 2000
_THICKEST_RULE = 3.5


class _Found(NamedTuple):
    text: str
    confidence: float
    corners: list[complex]
    """Clockwise from the top left, as x + yi with y growing upwards, so that a product turns them."""

    @property
    def along(self) -> complex:
        return self.corners[1] - self.corners[0]

    @property
    def height(self) -> float:
        return abs(self.corners[3] - self.corners[0])


def read_pictures(content: bytes) -> Converted:
    """A picture, or each page of a TIFF."""
    if not has_ocr():
        raise UnreadableDocument(f"The file is a picture. {INSTALL_OCR}")
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as file:
            count = getattr(file, "n_frames", 1) if file.format == "TIFF" else 1
            pages = list(read_pages((_frame(file, index) for index in range(count)), count))
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    return write_pages(pages, {}, "", {"ocr": page_ranges(range(count))})


def _frame(file: "Image", index: int) -> "Image":
    """The right way up, on white, and no larger than the engine takes."""
    from PIL import Image, ImageOps

    file.seek(index)
    if file.width * file.height > MAX_PIXELS:
        raise _too_large()
    picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith("I;16"):  # Converting would clip all but the darkest greys to white.
        picture = picture.convert("I").point(lambda value: value / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def _too_large() -> LimitExceeded:
    return LimitExceeded(f"The picture has more than {MAX_PIXELS:,} pixels. Save it at a lower resolution.")


def page_ranges(indexes: Iterable[int]) -> str:
    """Page indexes as a reader counts them: "pages 1-3, 7". Empty if there are none."""
    runs = [[index + 1 for _, index in run] for _, run in groupby(enumerate(indexes), lambda at: at[1] - at[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return listed and f"{'page' if listed.isdigit() else 'pages'} {listed}"


def read_pages(pictures: Iterable["Image"], count: int) -> Iterator[Page]:
    check_limit(count, MAX_SCANNED_PAGES, "scanned pages")
    report_ocr(0, count)
    for done, picture in enumerate(pictures, 1):
        page = _laid_out(*_upright(picture))
        report_ocr(done, count)
        yield page


def _upright(picture: "Image") -> tuple[list[_Found], "Image"]:
    """Read a page that was scanned upside down or on its side by turning it until it reads well."""
    attempts = []
    for degrees in (0, 180, 90, 270):
        turned = picture.rotate(degrees, expand=True)
        found = _recognise(turned)
        level = sum(len(line.text) * line.confidence for line in found if abs(line.along) > line.height)
        share = level / max(1, sum(len(line.text) for line in found))
        if not found or share > _SURE:
            return found, turned
        attempts.append((level * share, found, turned))
    return max(attempts, key=lambda attempt: attempt[0])[1:]


def _recognise(picture: "Image") -> list[_Found]:
    with _OCR_LOCK:
        result = _engine()(picture)
    if not getattr(result, "txts", None):
        return []
    return [
        _Found(text.strip(), confidence, [complex(x, picture.height - y) for x, y in box.tolist()])
        for text, confidence, box in zip(result.txts, result.scores, result.boxes, strict=True)
    ]


@cache
def _engine() -> Any:
    import rapidocr

    # Given no paths, the engine would download a model that it finds missing or changed.
    models = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Global.use_cls": False,  # It judges each line's direction alone, and turns good ones over.
            "Global.text_score": 0.0,
            "Global.log_level": "error",
        }
    )


def _laid_out(found: list[_Found], picture: "Image") -> Page:
    """The lines from top to foot, once the slant of the scan is taken out."""
    scale = _PAGE_HEIGHT / max(picture.size)
    box = Box(0, 0, picture.width * scale, picture.height * scale)
    found = [line for line in found if line.confidence >= _LEGIBLE and abs(line.along) > 0.3 * line.height]
    if not found:
        return Page([], box)
    longest = sorted(found, key=lambda line: abs(line.along))[len(found) * 2 // 3 :]
    slant = median(math.atan2(line.along.imag, line.along.real) for line in longest)
    straighten = scale * complex(math.cos(slant), -math.sin(slant))
    usual = median(line.height for line in found)
    spans = []
    for line in found:
        middle = sum(line.corners) / 4 * straighten
        # A box's height varies with the letters in it, and it has a border that would close the gaps between cells.
        height = scale * (usual if 0.65 < line.height / usual < 1.35 else line.height)
        half = max(1.0, scale * abs(line.along) / 2 - 0.3 * height)
        spans.append(Span(line.text, middle.real - half, middle.real + half, middle.imag - 0.45 * height, 0.9 * height))
    rows: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: -span.middle):
        if not rows or rows[-1][0].middle - span.middle > 0.5 * span.height:
            rows.append([])
        rows[-1].append(span)
    return Page([line for row in rows for line in lines_of(sorted(row, key=lambda span: span.left))], box)


def read(content: bytes) -> Converted:
    with _PDFIUM_LOCK, closing(_open(content)) as document:
        check_limit(len(document), MAX_PAGES, "pages")
        document.init_forms()
        pages: list[Page] = []
        scanned: list[int] = []
        length = 0
        for index in range(len(document)):
            with closing(document[index]) as page, closing(page.get_textpage()) as text:
                length += text.count_chars()
                check_limit(length, MAX_CHARACTERS, "characters of text")
                pages.append(_page(page, text))
                if _is_scanned(page, pages[-1]):
                    scanned.append(index)
        bookmarks = _bookmarks(document)
        title = stated_title(document.get_metadata_value("Title"))
    if not scanned:
        return write_pages(pages, bookmarks, title, {})
    if has_ocr():
        return write_pages(pages, bookmarks, title, {"ocr": page_ranges(_read_scans(content, pages, scanned))})
    if sum(bool(page.lines) for page in pages) == sum(bool(pages[index].lines) for index in scanned):
        raise UnreadableDocument(f"The PDF is scanned: its pages are pictures with no text. {INSTALL_OCR}")
    return write_pages(pages, bookmarks, title, {"scanned_pages": ", ".join(str(index + 1) for index in scanned)})


def _open(content: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        if error.err_code in {raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY}:
            raise UnreadableDocument(ENCRYPTED) from error
        raise


def _page(page: pdfium.PdfPage, text: pdfium.PdfTextPage) -> Page:
    """Measured as if the page were turned to be read."""
    words, turns = _words(text)
    fields = [Span.at(box.turned(turns), value) for box, value in _fields(page)]
    rules = [box.turned(turns) for box in _rules(page)] if words else []
    return Page(lines_and_ruled_rows(with_fields(words, fields), rules), Box(*page.get_bbox()).turned(turns))


def _is_scanned(page: pdfium.PdfPage, found: Page) -> bool:
    if sum(len(line.text) for line in found.lines if not found.is_in_margin(line)) > _MAX_STAMP:
        return False
    if not found.lines:
        return bool(raw.FPDFPage_CountObjects(page))
    width, height = page.get_size()
    boxes = (_placed(image, Box(*image.get_bounds())) for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return sum(box.width * box.height for box in boxes) > float(width * height) / 2


def _read_scans(content: bytes, pages: list[Page], scanned: list[int]) -> list[int]:
    """Replace the scanned pages with what OCR reads in them, and return the indexes of those where it found more."""

    def picture(index: int) -> Any:
        # The lock is held only to draw a page, so that other files are read while this one is recognised.
        with _PDFIUM_LOCK, closing(_open(content)) as document:
            document.init_forms()
            with (
                closing(document[index]) as page,
                closing(page.render(LONGEST_SIDE / max(page.get_size()))) as drawn,
            ):
                return drawn.to_pil().copy()

    replaced = []
    for index, found in zip(scanned, read_pages(map(picture, scanned), len(scanned)), strict=True):
        # A title over a photograph is better as the file spells it.
        if found.letters > 1.2 * pages[index].letters:
            pages[index] = found
            replaced.append(index)
    return replaced


def _words(page: pdfium.PdfTextPage) -> tuple[list[Span], int]:
    """The words, and the quarter turns that set most of them upright. Stamps up a side margin are left out."""
    characters = _characters(page)
    matches = list(_WORD.finditer(characters))
    handle, rectangle, font = page.raw, raw.FS_RECTF(), ctypes.create_string_buffer(128)
    turns = [round(raw.FPDFText_GetCharAngle(handle, match.start()) / (math.pi / 2)) % 4 for match in matches]
    if not turns:
        return [], 0
    usual = mode(turns)

    def box_of(index: int) -> Box:
        raw.FPDFText_GetLooseCharBox(handle, index, rectangle)
        return Box(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top).turned(usual)

    words, upright = [], []
    for match, turn in zip(matches, turns, strict=True):
        raw.FPDFText_GetFontInfo(handle, match.start(), font, len(font), None)
        is_bold = _BOLD_FONT.search(font.value) is not None
        for start, end, box in _pieces(match, box_of):
            spelled = characters[start:end].translate(_SPELLINGS)
            words.append(Span.at(box, spelled.encode("utf-16", "surrogatepass").decode("utf-16", "replace"), is_bold))
            if turn == usual:
                upright.append(words[-1])
    left, right = min(word.left for word in upright), max(word.right for word in upright)
    return [word for word in words if word.right >= left and word.left <= right], usual


def _pieces(word: re.Match[str], box_of: Callable[[int], Box]) -> Iterator[tuple[int, int, Box]]:
    """Part a word where its characters stand apart: some files draw the cells 3 and 0 as "30", widely spaced."""
    start, end = word.span()
    box = box_of(start)
    whole = box.joined(box_of(end - 1))
    if word[0].isalpha() and whole.width < 0.7 * box.height * (end - start):
        yield start, end, whole
        return
    for index in range(start + 1, end):
        following = box_of(index)
        size = max(box.height, following.height)
        is_on_another_line = following.top < box.bottom + 0.2 * size and following.left < box.right - 0.2 * size
        if following.left - box.right > 0.5 * size or (is_on_another_line and word.string[index].isdigit()):
            yield start, index, box
            start, box = index, following
        else:
            box = box.joined(following)
    yield start, end, box


def _characters(page: pdfium.PdfTextPage) -> str:
    """The page's text, with each character at PDFium's index for it."""
    count = page.count_chars()
    text: str = page.get_text_range()
    if len(text) != count:
        text = "".join(chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF)) for index in range(count))
    return _HYPHEN_OR_UNKNOWN.sub(lambda m: "\x02" if raw.FPDFText_IsHyphen(page, m.start()) else "\ufffd", text)


def _rules(page: pdfium.PdfPage) -> Iterator[Box]:
    """The straight lines on the page, whether they are stroked or are thin filled shapes."""
    if raw.FPDFPage_CountObjects(page) > _MAX_PATHS:
        return
    fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        if (count := raw.FPDFPath_CountSegments(path)) > _MAX_SEGMENTS:
            continue
        raw.FPDFPath_GetDrawMode(path, fill, stroke)
        matrix = path.get_matrix()
        shapes: list[Box] = []
        last = Box(0, 0, 0, 0)
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            point = Box(*matrix.on_point(x.value, y.value) * 2)
            if not shapes or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
                shapes.append(point)
            elif stroke.value:
                shapes.append(last.joined(point))
            else:
                shapes[-1] = shapes[-1].joined(point)
            last = point
        for shape in shapes:
            box = _placed(path, shape)
            if min(box.width, box.height) < _THICKEST_RULE < max(box.width, box.height):
                yield box


def _placed(item: pdfium.PdfObject, box: Box) -> Box:
    """Where a box of the item lies on the page, when the item is part of a group that has been moved or scaled."""
    while (item := item.container) is not None:
        box = Box(*item.get_matrix().on_rect(*box))
    return box


def _fields(page: pdfium.PdfPage) -> Iterator[tuple[Box, str]]:
    """What was filled in: form fields, and text typed over the page. Neither is part of the page's own text."""
    rectangle = raw.FS_RECTF()
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind, value = raw.FPDFAnnot_GetSubtype(annotation), ""
        if kind == raw.FPDF_ANNOT_WIDGET:
            value = _field_value(page.formenv, annotation)
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            value = _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        raw.FPDFAnnot_GetRect(annotation, rectangle)
        raw.FPDFPage_CloseAnnot(annotation)
        if value and not is_hidden:
            left, right = sorted((rectangle.left, rectangle.right))
            bottom, top = sorted((rectangle.bottom, rectangle.top))
            yield Box(left, bottom, right, top), value


def _field_value(form: Any, widget: Any) -> str:
    """`form` is None where a file has lost its list of fields, as merged files do. The widget's own entries serve."""
    if state := _string(raw.FPDFAnnot_GetStringValue, widget, b"AS"):
        return "☐" if state == "Off" else "☒"
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind in {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}:
        return "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
    chosen = [option for option in options if raw.FPDFAnnot_IsOptionSelected(form, widget, option)]
    return (
        ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option) for option in chosen)
        or _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        or _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
    )


def _string(function: Callable[..., int], *arguments: Any) -> str:
    """Call one of PDFium's functions that are asked first for a text's size, and then to write it as UTF-16."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return one_line(bytes(buffer)[:-2].decode("utf-16-le", "replace"))


def _bookmarks(document: pdfium.PdfDocument) -> dict[int, list[Bookmark]]:
    by_page = defaultdict(list)
    for bookmark in document.get_toc():
        destination = bookmark.get_dest()
        if destination is not None and (index := destination.get_index()) is not None:
            by_page[index].append(Bookmark(bookmark.level + 1, bookmark.get_title()))
    return by_page
