"""Web pages and EPUB books: the content, with its headings, lists and tables."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from legajo.core.text import decode, one_line
from legajo.documents.convert.converted import (
    MAX_CELLS,
    MAX_NESTING,
    MAX_PART_BYTES,
    Builder,
    Converted,
    check_limit,
    clean,
    stated_title,
)
from legajo.documents.convert.office_parts import Archive, Element, attribute, list_number, resolve, too_deep
from legajo.documents.convert.tables import across, cell, table_text
from legajo.errors import UnreadableDocument

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "figcaption"}
_BLOCKS |= {"ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "td", "th", "hr", "address", "center"}
_BLOCKS |= {"details", "summary", "form", "fieldset", "legend", "pre", *_HEADINGS}
_NEVER_CONTENT = {"head", "title", "script", "style", "noscript", "template", "nav", "svg", "iframe", "annotation"}
_NAVIGATION_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog", "doc-toc"}
_NAVIGATION_NAMES = {"nav", "navbar", "navbox", "navigation", "breadcrumb", "breadcrumbs", "toc", "noprint"}
_NAVIGATION_NAMES |= {"headerlink", "hash-link", "mw-editsection", "skip-link", "cookie-banner", "dropdown-menu"}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_STRUCK = re.compile(r"text-decoration(?:-line)?\s*:[^;:]*line-through", re.IGNORECASE)
_BOLD = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)
_CLASS_SELECTOR = re.compile(r"\w*\.([\w-]+)")
_LIST_STYLE = re.compile(r"list-style(?:-type)?\s*:\s*([\w-]+)")
_LIST_TYPES = {"a": "lowerLetter", "lower-alpha": "lowerLetter", "lower-latin": "lowerLetter", "none": "none"}
_LIST_TYPES |= {"A": "upperLetter", "upper-alpha": "upperLetter", "upper-latin": "upperLetter"}
_LIST_TYPES |= {"i": "lowerRoman", "lower-roman": "lowerRoman", "I": "upperRoman", "upper-roman": "upperRoman"}
_MATH_SIGNS = {"mfrac": "/", "msup": "^", "msub": "_"}
# The parser loses what follows these: XHTML's `<script/>`, and an end tag that a browser would read past.
_ENDS_THE_PAGE = re.compile(r"<(?:script|title|style|iframe|textarea)\b[^<>]*/>|</(?:body|html)>", re.IGNORECASE)
# Run together, a figure and its exponent or footnote would read as another figure.
_RAISED_FIGURE = re.compile(r"(?<=\d)(?=<sup\b[^<>]*>(?:<a\b[^<>]*>)?[-−]?\d)", re.IGNORECASE)
_CHARSET = re.compile(rb"<meta[^<>]+charset *=|<\?xml[^<>]+encoding *=", re.IGNORECASE)
_MAX_SPAN = 1000

_ENCRYPTION = "META-INF/encryption.xml"


def read_html(content: bytes) -> Converted:
    page = parse(content)
    builder = Builder()
    title = stated_title(page.findtext(".//title") or "")
    metadata = {
        name: meta.get("content", "")
        for meta in page.iter("meta")
        if (name := meta.get("name", "").lower()) in {"author", "description", "date"}
    }
    metadata["source"] = next((x.get("href", "") for x in page.iter("link") if x.get("rel") == "canonical"), "")
    write_page(page, builder)
    tops = [text for heading in page.iter("h1") if (text := _flatten(heading))]
    return builder.finish(tops[0] if len(tops) == 1 else title, metadata)


def parse(content: bytes) -> Element:
    check_limit(len(content), MAX_PART_BYTES, "bytes of markup")
    text = decode(content, names_its_charset=_CHARSET.search(content[:4096]) is not None)
    markup = _RAISED_FIGURE.sub("^", _ENDS_THE_PAGE.sub("", clean(text)))
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(markup.encode() or b" ", parser)
    if page is None:
        return etree.Element("html")
    if page.xpath("boolean(" + "/*" * (MAX_NESTING + 1) + ")"):
        raise too_deep()
    return page


def write_page(page: Element, builder: Builder, *, in_book: bool = False) -> None:
    """Write a page's content.

    In a book, a page's header and footer are its chapter's title and notes. On a site they are the site's.
    """
    _apply_class_styles(page)
    for element in [each for each in page.iterdescendants() if _is_navigation(each, in_book)]:
        element.tag = "dropped"
    etree.strip_elements(page, "dropped", with_tail=False)
    for element in list(page.iterdescendants()):
        _write_out(element)
    marked = [element for element in page.iter() if element.tag == "main" or element.get("role") == "main"]
    writer = _Writer(builder)
    writer.write(marked[0] if len(marked) == 1 and _flatten(marked[0]) else page)
    writer.flush()


def _apply_class_styles(page: Element) -> None:
    """Copy to each element the rules of its classes that strike or number it. Word processors export them so."""
    rules: dict[str, str] = {}
    for sheet in page.iter("style"):
        for rule in (sheet.text or "").split("}"):
            selectors, _, declared = rule.rpartition("{")
            if found := _STRUCK.search(declared) or _LIST_STYLE.search(declared):
                matches = (_CLASS_SELECTOR.fullmatch(selector.strip()) for selector in selectors.split(","))
                rules |= {match[1]: found[0] for match in matches if match}
    for element in page.iterfind(".//*[@class]") if rules else []:
        if applied := [rules[name] for name in element.get("class", "").split() if name in rules]:
            element.set("style", ";".join([element.get("style", ""), *applied]))


def _write_out(element: Element) -> None:
    """Turn into text what a browser draws for an element, and empty one that is struck out."""
    text = None
    if element.tag in {"s", "strike", "del"} or _STRUCK.search(element.get("style", "")):
        text = ""  # The element stays, so that a cell keeps its column and an item its number.
    elif element.tag == "input" and (kind := element.get("type", "text").lower()) in {"checkbox", "radio"}:
        text = "☐ " if element.get("checked") is None else "☒ "
    elif element.tag == "input" and kind in {"text", "number", "date", "email", "tel"}:
        text = f" {element.get('value', '')} "
    elif element.tag == "select":
        text = f" {', '.join(map(_flatten, element.iterfind('.//option[@selected]')))} "
    elif element.tag == "ol":
        _number_items(element)
    elif element.tag in _MATH_SIGNS and len(element) == 2:
        for part in element:
            if len(part) > 1:
                part.text, part[-1].tail = "(", ")"
        element.text, element[0].tail, element[1].tail = " ", _MATH_SIGNS[element.tag], " "
    if text is not None:
        element[:] = []
        element.text = text


def _number_items(ordered: Element) -> None:
    items = ordered.findall("li")
    step = 1 if ordered.get("reversed") is None else -1
    number = _integer(ordered.get("start", ""), 1 if step == 1 else len(items))
    for item in items:
        number = _integer(item.get("value", ""), number)
        style = _LIST_TYPES.get(_list_type(item) or _list_type(ordered), "decimal")
        item.set("marker", "" if style == "none" else f"{list_number(number, style)}. ")
        number += step


def _list_type(element: Element) -> str:
    styled = _LIST_STYLE.search(element.get("style", ""))
    return styled[1] if styled else element.get("type", "")


def _is_navigation(element: Element, in_book: bool) -> bool:
    if element.tag in _NEVER_CONTENT or element.get("role") in _NAVIGATION_ROLES:
        return True
    if element.tag == "input" and element.get("role") == "button":  # A menu's switch, not a form's tick box.
        return True
    if element.tag in {"body", "main"}:
        return False
    if element.tag in {"header", "footer"} and not in_book:
        titles = _HEADINGS if element.tag == "header" else ["h1"]
        if not [*element.iterancestors("article", "main", "section"), *element.iter(*titles)]:
            return True
    if element.tag == "ul" and next(element.iterancestors("header"), None) is not None:
        return all(item.find(".//a") is not None for item in element)
    names = {element.get("id", ""), *element.get("class", "").split()}
    # "until-found" marks a folded section, which is content.
    is_hidden = element.get("hidden") not in (None, "until-found") or _HIDDEN.search(element.get("style", ""))
    return bool(names & _NAVIGATION_NAMES or is_hidden)


class _Writer:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._pending: list[str] = []
        self._marker = ""
        self._cells = 0

    def flush(self) -> None:
        lines = [line for piece in "".join(self._pending).split("\n") if (line := one_line(piece))]
        self._pending.clear()
        if lines:
            self._builder.paragraph(self._marker + "\n".join(lines))
            self._marker = ""

    def write(self, element: Element, marker: str = "") -> None:
        if element.tag in _BLOCKS:
            self.flush()
        if element.tag in _HEADINGS:
            self._builder.heading(_HEADINGS[element.tag], _flatten(element))
        elif element.tag == "pre":
            self._builder.paragraph("".join(_pieces(element, "")))
        elif element.tag == "br":
            self._pending.append("\n")
        elif element.tag == "table" and _holds_data(element):
            self._write_table(element)
        else:
            self._marker = marker or self._marker
            self._write_children(element)
            if element.tag in _BLOCKS:
                self.flush()
            self._marker = "" if marker else self._marker

    def _write_children(self, element: Element) -> None:
        self._pending.append((element.text or "").replace("\n", " "))
        for child in element:
            self.write(child, child.get("marker", "- ") if child.tag == "li" else "")
            self._pending.append((child.tail or "").replace("\n", " "))

    def _write_table(self, table: Element) -> None:
        rows: list[list[str]] = []
        header_rows = 0
        from_above: dict[int, tuple[str, int]] = {}
        for index, row in enumerate(table.iter("tr")):
            from_above = {column: held for column, held in from_above.items() if held[1] > index}
            cells = {column: text for column, (text, _) in from_above.items()}
            column = 0
            for each in row.iterchildren("td", "th"):
                while column in cells:
                    column += 1
                text = cell(_flatten(each) or _pictured(each), "bold" * _is_bold(each))
                for place, covering in enumerate(across(text, _span(each, "colspan")), column):
                    cells[place] = covering
                    from_above[place] = (covering, index + _span(each, "rowspan"))
                check_limit(self._cells + len(cells), MAX_CELLS, "cells")
            rows.append([cells.get(column, "") for column in range(max(cells, default=-1) + 1)])
            self._cells += len(rows[-1])
            check_limit(self._cells, MAX_CELLS, "cells")
            header_rows += header_rows == index and _is_header(row) and (index == 0 or len(set(rows[-1])) > 1)
        # Where every row has its own label and none names the columns, the table is a form.
        is_form = not header_rows and all(row.find("th") is not None for row in table.iter("tr"))
        self._builder.paragraph(" ".join(map(_flatten, table.findall("caption"))))
        self._builder.paragraph(table_text(rows, None if is_form and all(r and r[0] for r in rows) else header_rows))


def _holds_data(table: Element) -> bool:
    """Old pages and e-mails use tables for layout, with headings or other tables inside."""
    has_structure = next(table.iterdescendants("table", *_HEADINGS), None) is not None
    return not has_structure and table.get("role") != "presentation" and len(table.findall(".//tr")) > 1


def _is_header(row: Element) -> bool:
    if next(row.iterancestors("thead"), None) is not None:
        return True
    tags = [each.tag for each in row.iterchildren("td", "th")]
    is_unfilled_label = tags[:2] == ["th", "td"] and tags.count("th") == 1
    return not is_unfilled_label and not any(map(_flatten, row.findall("td")))


def _pictured(table_cell: Element) -> str:
    """What the pictures of a cell stand for, such as the tick that says "Included"."""
    return one_line(" ".join(picture.get("alt", "") for picture in table_cell.iter("img")))


def _is_bold(table_cell: Element) -> bool:
    text = _flatten(table_cell)
    return any(
        (each.tag in {"th", "b", "strong"} or _BOLD.search(each.get("style", ""))) and _flatten(each) == text
        for each in islice(table_cell.iter(), 4)
    )


def _integer(value: str, default: int) -> int:
    return int(value) if re.fullmatch(r"-?\d{1,9}", value) else default


def _span(table_cell: Element, name: str) -> int:
    return max(1, min(_integer(table_cell.get(name, ""), 1), _MAX_SPAN))


def _flatten(element: Element) -> str:
    return one_line("".join(_pieces(element, " ")))


def _pieces(element: Element, between_blocks: str) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        gap = "\n" if child.tag == "br" else between_blocks if child.tag in _BLOCKS else ""
        yield gap + child.get("marker", "")
        yield from _pieces(child, between_blocks)
        yield (gap if child.tag != "br" else "") + (child.tail or "")


def read_epub(content: bytes) -> Converted:
    archive = Archive(content)
    name = attribute(archive.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    package = archive.xml(name)
    items = {
        item.get("id"): resolve(name, item.get("href", ""))
        for item in package.findall("{*}manifest/{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    spine = dict.fromkeys(entry.get("idref") for entry in package.findall("{*}spine/{*}itemref"))
    chapters = [items[key] for key in spine if key in items]
    if _ENCRYPTION in archive.names:
        # Books without DRM list their fonts there too.
        locked = {resolve("", part.get("URI", "")) for part in archive.xml(_ENCRYPTION).iter("{*}CipherReference")}
        if locked.intersection(chapters):
            raise UnreadableDocument("The book is encrypted (DRM). Add a copy that is not protected.")
    builder = Builder()
    for chapter in chapters:
        write_page(parse(archive.read(chapter)), builder, in_book=True)
    title, author, date = (package.findtext(f"{{*}}metadata//{{*}}{key}") or "" for key in ("title", "creator", "date"))
    return builder.finish(stated_title(title), {"author": author, "date": date})
