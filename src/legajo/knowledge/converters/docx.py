"""Word documents: styles as headings, automatic numbers as Word shows them, tables, text boxes and notes."""

import re
from collections.abc import Iterator

from legajo.knowledge.converters.archive import Archive, Element, attribute, local_name
from legajo.knowledge.converters.converted import Builder, Converted
from legajo.knowledge.converters.docx_numbering import Numbering
from legajo.knowledge.converters.limits import MAX_CELLS, check_limit
from legajo.knowledge.converters.tables import table_text

_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, deleted revisions, and the second copy of a drawing that is kept for old versions of Word.
_UNSEEN = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback"}
_HEADING_STYLE = re.compile(r"heading ?([1-9])")
_BODY_LEVEL = 9
_MAX_HEADING = 400
_MAX_COLUMNS = 64


def read(content: bytes) -> Converted:
    archive = Archive(content)
    main = archive.linked("")["officeDocument"]
    parts = {
        kind: archive.xml(name)
        for kind, name in archive.linked(main).items()
        if kind in {"styles", "numbering", "footnotes", "endnotes"}
    }
    reader = _Reader(parts)
    [body] = archive.xml(main).findall("{*}body")
    reader.write(body)
    for notes in (parts[kind] for kind in ("footnotes", "endnotes") if kind in parts):
        for note in notes:
            if text := reader.flatten(note):
                reader.builder.paragraph(f"[^{attribute(note, 'id')}]: {text}")
    return reader.builder.finish(reader.title or archive.title())


class _Reader:
    def __init__(self, parts: dict[str, Element]) -> None:
        self.builder = Builder()
        self.title = ""
        styles = parts["styles"].findall("{*}style") if "styles" in parts else []
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._numbering = Numbering(parts.get("numbering"))
        self._cells = 0

    def write(self, parent: Element) -> None:
        for block in _children(parent, {"p", "tbl"}):
            if local_name(block) == "tbl":
                self._write_table(block)
            else:
                self._write_paragraph(block)
                for box in _children(block, {"txbxContent"}):
                    self.write(box)

    def flatten(self, parent: Element) -> str:
        texts = []
        for block in _children(parent, {"p", "tbl"}):
            if local_name(block) == "tbl":
                texts.append(self._table(block))
            else:
                texts += [self._text(block), *map(self.flatten, _children(block, {"txbxContent"}))]
        return " ".join(texts).strip()

    def _write_paragraph(self, paragraph: Element) -> None:
        style_id = attribute(paragraph.find("{*}pPr/{*}pStyle"), "val")
        style = self._styles.get(style_id)
        name = (style_id if style is None else attribute(style.find("{*}name"), "val")).lower()
        if name.startswith("toc "):
            return
        text = self._text(paragraph)
        if name == "title":
            self.title = self.title or text
        named = _HEADING_STYLE.fullmatch(name)
        level = int(named[1]) - 1 if named else int(self._property(paragraph, "{*}outlineLvl") or _BODY_LEVEL)
        if 0 <= level < _BODY_LEVEL and len(text) <= _MAX_HEADING:
            self.builder.heading(level + 1, text)
        else:
            self.builder.paragraph(text)

    def _property(self, paragraph: Element, path: str) -> str:
        """Set on the paragraph, or else on its style or one that this is based on."""
        holder: Element | None = paragraph
        link = "{*}pPr/{*}pStyle"
        for _ in range(10):
            if holder is None:
                break
            if value := attribute(holder.find(f"{{*}}pPr/{path}"), "val"):
                return value
            holder, link = self._styles.get(attribute(holder.find(link), "val")), "{*}basedOn"
        return ""

    def _text(self, paragraph: Element) -> str:
        text = "".join(_pieces(paragraph)).strip()
        if list_id := self._property(paragraph, "{*}numPr/{*}numId"):
            number = self._numbering.advance(list_id, int(self._property(paragraph, "{*}numPr/{*}ilvl") or 0))
            return f"{number} {text}".strip() if text or number[:2].isalpha() else ""
        return text

    def _write_table(self, table: Element) -> None:
        rows = [list(_children(row, {"tc"})) for row in _children(table, {"tr"})]
        if len(rows) > 1 and max(map(len, rows)) > 1:
            self.builder.paragraph(self._table(table))
        else:  # A frame around text, which may hold headings.
            for cell in (cell for row in rows for cell in row):
                self.write(cell)

    def _table(self, table: Element) -> str:
        rows: list[list[str]] = []
        header_rows = 0
        for row in _children(table, {"tr"}):
            header_rows += header_rows == len(rows) and row.find("{*}trPr/{*}tblHeader") is not None
            cells = [""] * _span(row.find("{*}trPr/{*}gridBefore"), 0)
            for cell in _children(row, {"tc"}):
                merge = cell.find("{*}tcPr/{*}vMerge")
                continues = merge is not None and attribute(merge, "val") != "restart"
                above = rows[-1][len(cells) : len(cells) + 1] if rows and continues else []
                cells += (above or [self.flatten(cell)]) * _span(cell.find("{*}tcPr/{*}gridSpan"), 1)
            rows.append(cells)
            self._cells += len(cells)
            check_limit(self._cells, MAX_CELLS, "cells")
        return table_text(rows, header_rows)


def _span(element: Element | None, default: int) -> int:
    return min(int(attribute(element, "val") or default), _MAX_COLUMNS)


def _children(parent: Element, names: set[str]) -> Iterator[Element]:
    """The outermost elements of these names, through content controls, revisions and other wrappers."""
    for child in parent:
        name = local_name(child)
        if name in names:
            yield child
        elif name not in _UNSEEN and len(child):
            yield from _children(child, names)


def _pieces(parent: Element) -> Iterator[str]:
    for child in parent:
        name = local_name(child)
        if name == "t":
            yield child.text or ""
        elif name == "r" and _raises_a_figure(child):
            yield "^" + "".join(_pieces(child))
        elif name in _SIGNS:
            yield _SIGNS[name]
        elif name in {"footnoteReference", "endnoteReference"}:
            yield f"[^{attribute(child, 'id')}]"
        elif name not in _UNSEEN and name != "txbxContent":
            yield from _pieces(child)


def _raises_a_figure(run: Element) -> bool:
    """Run together, a figure and its exponent would read as another figure."""
    if attribute(run.find("{*}rPr/{*}vertAlign"), "val") != "superscript":
        return False
    before = next(run.itersiblings("{*}r", preceding=True), None)
    last = "" if before is None else (before.findtext("{*}t") or "")[-1:]
    return last.isdecimal() and (run.findtext("{*}t") or "").lstrip("-−")[:1].isdecimal()
