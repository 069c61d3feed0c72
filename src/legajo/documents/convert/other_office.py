"""Word and PowerPoint 97-2003, RTF, and OpenDocument texts and slides, through the library anydoc.

anydoc gives deleted and hidden text as if it were current, and a raised figure as part of the one before it. It does
tell what is struck and what is italic. So each file is first marked anew, in memory: deleted and hidden text as
struck, and raised text as italic.
"""

import io
import re
import struct
import zipfile
from collections.abc import Iterator, Sequence

import anydoc
from lxml import etree
from olefile import OleFileIO

from legajo.core.text import one_line
from legajo.documents.convert import convert, converted
from legajo.documents.convert.converted import Builder, Converted
from legajo.documents.convert.office_parts import COMPOUND_FILE, ENCRYPTED, Archive, Element, attribute, list_number
from legajo.documents.convert.tables import Spanned, cell, table_text
from legajo.errors import LimitExceeded, UnreadableDocument

_RTF_MARKS = {b"deleted": b"strike", b"v": b"strike", b"super": b"i"}
_RTF_TOKEN = re.compile(rb"\\[\\{}]|\\(deleted|v|super)(?![a-zA-Z])|[{}]")
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_ITALIC = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}font-style"
_NEXT_SLIDE = "\ue000"


def read(content: bytes) -> Converted:
    """Read a file by its content, since programs save RTF, web pages and newer Office files as `.doc`."""
    if content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
        return convert("page.html", content)
    if content.startswith(b"{\\rtf"):
        content = _marked_rtf(content)
    elif content.startswith(COMPOUND_FILE):
        content = _marked_doc(content)
    elif (kind := anydoc.format_from_bytes(content)) in ("docx", "pptx", "pdf"):
        return convert(f"file.{kind}", content)
    else:
        content = _marked_open_document(Archive(content))
    try:
        document = anydoc.to_document(content)
    except anydoc.EncryptedError as error:
        raise UnreadableDocument(ENCRYPTED) from error
    except anydoc.ResourceLimitError as error:
        raise LimitExceeded("The file is too large or nested too deeply. Split it into smaller files.") from error
    builder = Builder()
    _Writer(document).write(document.blocks, builder)
    return builder.finish()


def _marked_rtf(content: bytes) -> bytes:
    open_groups = 0

    def mark(token: re.Match[bytes]) -> bytes:
        nonlocal open_groups
        open_groups += (token[0] == b"{") - (token[0] == b"}")
        return b"\\" + _RTF_MARKS[token[1]] if token[1] else token[0]

    marked = _RTF_TOKEN.sub(mark, content)
    # The bytes of a picture may hold any brace.
    if open_groups > 0 and not re.search(rb"\\bin\d", content):
        raise UnreadableDocument("The file is damaged: its end is missing. Copy it or save it again.")
    return marked


def _marked_doc(content: bytes) -> bytes:
    """Change the properties of each run of text where they are stored. The offsets are those of [MS-DOC]."""
    buffer = io.BytesIO(content)
    with OleFileIO(buffer) as file:
        if not file.exists("WordDocument"):
            return content
        stream = bytearray(file.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<2xH6xH", stream)
        if version < 0xC0:
            raise UnreadableDocument("The file is from Word 95 or earlier. Open it and save it as .docx.")
        if flags & 0x100:
            raise UnreadableDocument(ENCRYPTED)
        start, size = struct.unpack_from("<II", stream, 0xFA)
        listing = file.openstream("1Table" if flags & 0x200 else "0Table").read()[start : start + size]
        # The listing has one more position in the text than it has pages of properties, and then their numbers.
        for page in {512 * (number & 0x3FFFFF) for (number,) in struct.iter_unpack("<I", listing[size // 2 + 2 :])}:
            runs = stream[page + 511]
            for offset in set(stream[page + 4 * runs + 4 : page + 5 * runs + 4]) - {0}:
                _mark_run(stream, page + 2 * offset)
        file.write_stream("WordDocument", bytes(stream))
        return buffer.getvalue()


def _mark_run(stream: bytearray, start: int) -> None:
    at, end = start + 1, start + 1 + stream[start]
    while at + 3 <= end:
        code, value = struct.unpack_from("<HB", stream, at)
        if code in (0x0800, 0x083C) and value & 1:  # deleted, hidden
            struct.pack_into("<HB", stream, at, 0x0837, 1)
        elif (code, value) == (0x2A48, 1):  # raised
            struct.pack_into("<HB", stream, at, 0x0836, 1)
        at += 2 + (1, 1, 2, 4, 2, 2, 1 + value, 3)[code >> 13]


def _marked_open_document(archive: Archive) -> bytes:
    if "META-INF/manifest.xml" in archive.names and b"encryption-data" in archive.read("META-INF/manifest.xml"):
        raise UnreadableDocument(ENCRYPTED)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as marked:
        marked.writestr("mimetype", archive.read("mimetype"))
        for name in sorted(name for name in archive.names if name.endswith(("content.xml", "styles.xml"))):
            part = archive.xml(name)
            for style in part.iter(f"{_STYLE}text-properties"):
                if attribute(style, "display") == "none":
                    style.set(f"{_STYLE}text-line-through-style", "solid")
                if re.match("super|[1-9]", attribute(style, "text-position")):
                    style.set(_ITALIC, "italic")
            etree.strip_elements(part, f"{_TEXT}page-number", with_tail=False)
            _mark_slides(part)
            marked.writestr(name, etree.tostring(part))
    return buffer.getvalue()


def _mark_slides(part: Element) -> None:
    """Empty the hidden slides, and put a mark before every slide, as anydoc does not say where one ends."""
    styles = part.iter(f"{_STYLE}drawing-page-properties")
    hidden = {attribute(style.getparent(), "name") for style in styles if attribute(style, "visibility") == "hidden"}
    slides = list(part.iter(f"{_DRAW}page"))
    converted.check_limit(len(slides), converted.MAX_PAGES, "slides")
    for slide in slides:
        if attribute(slide, "style-name") in hidden:
            slide.clear()
        slide.addprevious(mark := etree.Element(f"{_DRAW}page"))
        for tag in (f"{_DRAW}frame", f"{_DRAW}text-box", f"{_TEXT}p"):
            mark = etree.SubElement(mark, tag)
        mark.text = _NEXT_SLIDE


class _Writer:
    def __init__(self, document: anydoc.Document) -> None:
        self._notes = {note.id: note.blocks for note in document.notes}

    def write(self, blocks: Sequence[anydoc.Block], builder: Builder, marker: str = "") -> None:
        for block in blocks:
            text = block.text or self._text(block.content or [])
            if text == _NEXT_SLIDE:
                builder.page()
            elif block.kind == "heading":
                builder.heading(block.level or 1, marker + text)
            elif block.list:
                for number, item in enumerate(block.list.items, block.list.start):
                    self.write(item.blocks, builder, f"{item.marker_label or _marker(block.list.marker, number)} ")
            elif block.table:
                self._write_table(block.table, builder)
            elif block.blocks:
                self.write(block.blocks, builder)
            elif text.strip("* \n"):  # a lone star is PowerPoint's slide number
                builder.paragraph(marker + text)
            marker = ""

    def _write_table(self, table: anydoc.Table, builder: Builder) -> None:
        if table.kind == "layout":
            self.write([each for row in table.grid for slot in row if slot.cell for each in slot.cell.blocks], builder)
            return
        rows: list[list[str]] = []
        for row in table.grid:
            rows.append([])
            for slot in row:
                if slot.cell:
                    rows[-1].append(cell(self._flat(slot.cell.blocks), "bold" * _is_bold(slot.cell.blocks)))
                else:  # A merged cell counts for each place that it covers.
                    text = rows[slot.origin_row or 0][slot.origin_col or 0]
                    rows[-1].append(text if slot.origin_col == len(rows[-1]) else Spanned(text))
        # Not anydoc's count of header rows, which is a guess.
        builder.paragraph(table_text(rows))

    def _flat(self, blocks: Sequence[anydoc.Block]) -> str:
        builder = Builder()
        self.write(blocks, builder)
        return one_line(builder.finish(outline=False).text)

    def _text(self, inlines: Sequence[anydoc.Inline]) -> str:
        pieces, was_italic = [""], False
        for text, is_italic in self._runs(inlines):
            is_raised = is_italic and not was_italic and pieces[-1][-1:].isdigit() and text[0].isdigit()
            pieces.append(f"^{text}" if is_raised else text)
            was_italic = is_italic
        return "".join(pieces)

    def _runs(self, inlines: Sequence[anydoc.Inline]) -> Iterator[tuple[str, bool]]:
        for inline in inlines:
            if inline.content:
                yield from self._runs(inline.content)
            elif inline.kind == "line_break":
                yield "\n", False
            elif inline.kind == "checkbox":
                yield "☒" if inline.checked else "☐", False
            elif note := self._flat(self._notes.pop(inline.note_id, [])) if inline.note_id else "":
                yield f" [{note}]", False
            elif inline.text and not (inline.style and inline.style.strike):
                yield inline.text, bool(inline.style and inline.style.italic)


def _is_bold(blocks: Sequence[anydoc.Block]) -> bool:
    inlines = [inline for block in blocks for inline in block.content or [] if (inline.text or "").strip()]
    return bool(inlines) and all(inline.style and inline.style.bold for inline in inlines)


def _marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    return f"{list_number(number, kind.replace('_alpha', 'Letter').replace('_roman', 'Roman'))}."
