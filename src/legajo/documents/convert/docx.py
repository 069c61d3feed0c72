"""Word documents as Word shows them with every revision accepted: headings, automatic numbers, tables and notes."""

import email
import email.policy
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from legajo.documents.convert import convert
from legajo.documents.convert.converted import MAX_CELLS, Builder, Converted, check_limit
from legajo.documents.convert.office_parts import Archive, Element, attribute, is_on, list_number, local_name
from legajo.documents.convert.slides import drawing_text, equation_text, symbol_text
from legajo.documents.convert.tables import across, cell, table_text
from legajo.errors import LimitExceeded

_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Properties, deleted revisions, and the copy of a drawing that is kept for old versions of Word.
_UNSEEN = {"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback"}
_HEADING_STYLE = re.compile(r"heading ?([1-9])")
_BODY_LEVEL = 9
_MAX_HEADING = 400
_MAX_COLUMNS = 64
_MAX_STYLE_CHAIN = 10
_MAX_EMBEDDING = 8


class _Block(NamedTuple):
    text: str
    level: int = 0
    """Of a heading. 0 for any other text."""


def read(content: bytes) -> Converted:
    archive = Archive(content)
    reader, builder = _Reader(archive), Builder()
    for text, level in reader.document():
        if level:
            builder.heading(level, text)
        else:
            builder.paragraph(text)
    return builder.finish(reader.title or archive.title())


class _Reader:
    def __init__(self, archive: Archive, depth: int = 0) -> None:
        self.title = ""
        self._archive, self._depth = archive, depth
        self._main = archive.linked("")["officeDocument"]
        self._links = archive.links(self._main)
        parts = {
            kind: archive.xml(name)
            for kind, name in dict(self._links.values()).items()
            if kind in {"styles", "numbering", "footnotes", "endnotes"}
        }
        self._styles = _Styles(parts.get("styles"))
        self._numbering = _Numbering(parts.get("numbering"))
        self._notes = {
            (local_name(note), attribute(note, "id")): note
            for kind in parts.keys() & {"footnotes", "endnotes"}
            for note in parts[kind]
        }
        self._note_counts: Counter[str] = Counter()
        self._cited: list[tuple[str, Element]] = []
        self._cells = 0

    def document(self) -> Iterator[_Block]:
        [body] = self._archive.xml(self._main).findall("{*}body")
        # An unfilled field shows a prompt, such as "Click here to enter a date".
        for flag in body.iterfind(".//{*}sdtPr/{*}showingPlcHdr"):
            if is_on(flag):
                for text in next(flag.iterancestors("{*}sdt")).iter("{*}t"):
                    text.text = ""
        for block in self._blocks(body):
            yield block
            cited, self._cited = self._cited, []
            for mark, note in cited:
                yield _Block(f"{mark}: {self._flatten(note)}")

    def _blocks(self, parent: Element) -> Iterator[_Block]:
        for element in _children(parent, {"p", "tbl", "altChunk"}):
            if local_name(element) == "tbl":
                yield from self._table(element)
            elif local_name(element) == "altChunk":
                yield from self._embedded(self._links[attribute(element, "id")][1])
            else:
                yield self._paragraph(element)
                for inner in _children(element, {"txbxContent", "chart", "relIds"}):
                    if local_name(inner) == "txbxContent":
                        yield from self._blocks(inner)
                    else:
                        yield _Block(drawing_text(inner, self._archive, self._links))

    def _flatten(self, parent: Element) -> str:
        return " ".join(block.text for block in self._blocks(parent)).strip()

    def _embedded(self, name: str) -> Iterator[_Block]:
        """A whole file that Word merges in on opening, as programs that generate documents leave it."""
        content = self._archive.read(name)
        if content.startswith(b"PK\x03\x04"):
            if self._depth >= _MAX_EMBEDDING:
                raise LimitExceeded(f"It has documents nested more than {_MAX_EMBEDDING} deep. Save it again in Word.")
            yield from _Reader(Archive(content, self._archive), self._depth + 1).document()
            return
        if name.lower().endswith((".mht", ".mhtml")):
            page = email.message_from_bytes(content, policy=email.policy.default).get_body(("html",))
            name, content = "page.html", b"" if page is None else page.get_content().encode()
        converted, start = convert(name, content), 0
        for heading in converted.headings:
            yield _Block(converted.text[start : heading.start])
            yield _Block(heading.title, heading.level)
            start = heading.end
        yield _Block(converted.text[start:])

    def _paragraph(self, paragraph: Element) -> _Block:
        style = _value(paragraph, "pPr/pStyle")
        name = self._styles.name(style)
        if name.startswith("toc "):
            return _Block("")
        pieces = [""]
        self._gather(paragraph, style, pieces)
        text = "".join(pieces).strip()
        number = self._number(paragraph, style)
        # A number with no text is an empty item, unless it is a label such as "Article 3".
        if text or number[:2].isalpha():
            text = f"{number} {text}".strip()
        if name == "title":
            self.title = self.title or text
        named = _HEADING_STYLE.fullmatch(name)
        outline = self._styles.find(paragraph, "pPr/outlineLvl", style)
        level = int(named[1]) - 1 if named else int(attribute(outline, "val") or _BODY_LEVEL)
        return _Block(text, level + 1 if 0 <= level < _BODY_LEVEL and len(text) <= _MAX_HEADING else 0)

    def _number(self, paragraph: Element, style: str) -> str:
        list_id = attribute(self._styles.find(paragraph, "pPr/numPr/numId", style), "val")
        if not list_id or any(is_on(_find(paragraph, f"pPr/rPr/{gone}")) for gone in ("del", "moveFrom", "vanish")):
            return ""
        depth = _value(paragraph, "pPr/numPr/ilvl") or self._numbering.depth_of(list_id, style)
        depth = depth or attribute(self._styles.find(paragraph, "pPr/numPr/ilvl", style), "val")
        language = _value(paragraph, "pPr/rPr/lang") or attribute(self._styles.inherited("rPr/lang", style), "val")
        return self._numbering.advance(list_id, int(depth or 0), (language or self._styles.language)[:2])

    def _gather(self, parent: Element, style: str, pieces: list[str]) -> None:
        """Add the text inside a paragraph to `pieces`."""
        for child in parent:
            name = local_name(child)
            if name == "r":
                text = self._run(child, style, pieces[-1][-1:].isdecimal())
            elif name == "oMath":
                text = equation_text(child, pieces[-1])
            else:
                text = ""
                if name not in _UNSEEN:
                    self._gather(child, style, pieces)
            if text:
                pieces.append(text)

    def _run(self, run: Element, paragraph_style: str, follows_digit: bool) -> str:
        look = self._styles.of_run(run, paragraph_style)
        if any(is_on(look.get(gone)) for gone in ("strike", "dstrike", "vanish")):
            return ""
        font = attribute(look.get("rFonts"), "ascii")
        text = "".join(self._run_part(part, font) for part in run)
        # Run together, a figure and its exponent would read as another figure.
        if follows_digit and text.lstrip("-−")[:1].isdecimal():
            return {"superscript": "^", "subscript": "_"}.get(attribute(look.get("vertAlign"), "val"), "") + text
        return text

    def _run_part(self, part: Element, font: str) -> str:
        name = local_name(part)
        if name == "t":
            return symbol_text(part.text or "", font)
        if name == "sym":
            return symbol_text(chr(int(attribute(part, "char") or "20", 16)), attribute(part, "font"))
        if name == "fldChar":
            return _form_field(part)
        if name == "ruby":
            return "".join(text.text or "" for text in part.iterfind("{*}rubyBase//{*}t"))
        if name in ("footnoteReference", "endnoteReference"):
            kind = name.removesuffix("Reference")
            self._note_counts[kind] += 1
            mark = f"[^{list_number(self._note_counts[kind], 'lowerRoman' if kind == 'endnote' else 'decimal')}]"
            if (note := self._notes.pop((kind, attribute(part, "id")), None)) is not None:
                self._cited.append((mark, note))
            return mark
        return _SIGNS.get(name, "")

    def _table(self, table: Element) -> Iterator[_Block]:
        rows = {row: list(_children(row, {"tc"})) for row in _children(table, {"tr"}) if _find(row, "trPr/del") is None}
        width = max(map(len, rows.values()), default=0)
        if len(rows) < 2 or width < 2:  # A frame around text, which may hold headings.
            for cells in rows.values():
                for each in cells:
                    yield from self._blocks(each)
            return
        # Word turns a style's header row on in every new table, lists of labels and values too.
        has_styled_header = width > 2 and self._styles.marks_first_row(table)
        texts: list[list[str]] = []
        header_rows = 0
        for row, cells in rows.items():
            header_rows += header_rows == len(texts) and is_on(_find(row, "trPr/tblHeader"))
            line = [""] * _span(row, "trPr/gridBefore", 0)
            for each in cells:
                merge = _find(each, "tcPr/vMerge")
                if merge is not None and attribute(merge, "val") != "restart" and texts and len(line) < len(texts[-1]):
                    text = texts[-1][len(line)]
                else:
                    text = cell(self._flatten(each), "header" if has_styled_header and not texts else self._look(each))
                line += across(text, _span(each, "tcPr/gridSpan", 1))
            texts.append(line)
            self._cells += len(line)
            check_limit(self._cells, MAX_CELLS, "cells")
        yield _Block(table_text(texts, header_rows))

    def _look(self, table_cell: Element) -> str:
        is_bold = all(
            is_on(self._styles.of_run(run, _value(paragraph, "pPr/pStyle")).get("b"))
            for paragraph in table_cell.iter("{*}p")
            for run in paragraph.iter("{*}r")
            if (run.findtext("{*}t") or "").strip()
        )
        fill = attribute(_find(table_cell, "tcPr/shd"), "fill").lower()
        return ("bold" if is_bold else "") + ("" if fill in ("auto", "ffffff") else fill)


def _form_field(field: Element) -> str:
    """What a tick box or a drop-down list of an old-style form shows."""
    if (box := _find(field, "ffData/checkBox")) is not None:
        state = _find(box, "checked")
        return "☒" if is_on(_find(box, "default") if state is None else state) else "☐"
    if (choices := _find(field, "ffData/ddList")) is not None:
        chosen = int(_value(choices, "result") or _value(choices, "default") or 0)
        return "".join(attribute(entry, "val") for entry in choices.findall("{*}listEntry")[chosen : chosen + 1])
    return ""


class _Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = {attribute(each, "styleId"): each for each in ([] if root is None else root.iter("{*}style"))}
        self.language = _value(root, "docDefaults/rPrDefault/rPr/lang") or "en"
        self._run_properties: dict[str, dict[str, Element]] = {}

    def name(self, style: str) -> str:
        return (_value(self._styles.get(style), "name") or style).lower()

    def _lineage(self, style: str) -> list[str]:
        """The style, then those that it is based on."""
        found: list[str] = []
        while style in self._styles and len(found) < _MAX_STYLE_CHAIN:
            found.append(style)
            style = _value(self._styles[style], "basedOn")
        return found

    def inherited(self, path: str, style: str) -> Element | None:
        for each in self._lineage(style):
            if (found := _find(self._styles[each], path)) is not None:
                return found
        return None

    def find(self, paragraph: Element, path: str, style: str) -> Element | None:
        """A property set on the paragraph, or else by its style."""
        own = _find(paragraph, path)
        return self.inherited(path, style) if own is None else own

    def of_run(self, run: Element, paragraph_style: str) -> dict[str, Element]:
        """A run's properties by name: its own, over its character style's, over its paragraph style's."""
        own = _properties(run)
        return self._of_style(paragraph_style) | self._of_style(attribute(own.get("rStyle"), "val")) | own

    def _of_style(self, style: str) -> dict[str, Element]:
        if style not in self._run_properties:
            self._run_properties[style] = {}
            for each in reversed(self._lineage(style)):
                self._run_properties[style] |= _properties(self._styles[each])
        return self._run_properties[style]

    def marks_first_row(self, table: Element) -> bool:
        options = _find(table, "tblPr/tblLook")
        # Word 2007 has only the bit mask.
        is_asked = attribute(options, "firstRow") in ("1", "true") or int(attribute(options, "val") or "0", 16) & 0x20
        return bool(is_asked) and any(
            attribute(part, "type") == "firstRow"
            for style in self._lineage(_value(table, "tblPr/tblStyle"))
            for part in self._styles[style].findall("{*}tblStylePr")
        )


@dataclass(frozen=True)
class _Level:
    number_style: str = "decimal"
    pattern: str = ""
    start: int = 1
    restarts_after: int = _BODY_LEVEL
    """Its count starts again after an item of this many top levels. 0 is never."""
    all_decimal: bool = False
    in_capitals: bool = False
    paragraph_style: str = ""
    language: str = ""


class _Numbering:
    """Word's automatic numbers. The file stores only the rule, yet people cite "Cláusula 4.2" by the result."""

    def __init__(self, definitions: Element | None) -> None:
        self._levels: dict[str, dict[int, _Level]] = {}
        self._family: dict[str, str] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = {}
        if definitions is None:
            return
        families = {attribute(each, "abstractNumId"): each for each in definitions.findall("{*}abstractNum")}
        levels = {family: _levels(each) for family, each in families.items()}
        list_styles = {name: family for family, each in families.items() if (name := _value(each, "styleLink"))}
        for instance in definitions.findall("{*}num"):
            list_id, family = attribute(instance, "numId"), _value(instance, "abstractNumId")
            # A family may only point to a list style, whose own family has the levels.
            family = list_styles.get(_value(families.get(family), "numStyleLink"), family)
            self._family[list_id] = family
            self._levels[list_id] = levels.get(family, {}) | _levels(instance)
            for override in instance.findall("{*}lvlOverride"):
                if start := _value(override, "startOverride"):
                    self._restarts[list_id, int(attribute(override, "ilvl"))] = int(start)

    def depth_of(self, list_id: str, style: str) -> str:
        """The level of the list that is tied to this paragraph style, if one is."""
        tied = {level.paragraph_style: str(depth) for depth, level in self._levels.get(list_id, {}).items()}
        return tied.get(style, "") if style else ""

    def advance(self, list_id: str, depth: int, language: str) -> str:
        """Count one more paragraph of the list, and give what Word shows before it."""
        levels = self._levels.get(list_id, {})
        if (level := levels.get(depth)) is None:
            return ""
        # Lists of one family share their count, until one of them restarts it.
        counts = self._counts.setdefault(self._family[list_id], {})
        counts[depth] = self._restarts.pop((list_id, depth), counts.get(depth, level.start - 1) + 1)
        for other, rule in levels.items():
            if depth < min(other, rule.restarts_after):
                counts.pop(other, None)
        if level.number_style == "bullet":
            return "-"

        spoken = level.language or language

        def spell(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1]) - 1
            of = levels.get(index, _Level())
            return list_number(counts.get(index, of.start), "" if level.all_decimal else of.number_style, spoken)

        number = re.sub(r"%(\d)", spell, level.pattern)
        return number.upper() if level.in_capitals else number


def _levels(parent: Element) -> dict[int, _Level]:
    return {
        depth: _Level(
            number_style=_value(level, "numFmt"),
            pattern=_value(level, "lvlText")[:100],
            start=int(_value(level, "start") or 1),
            restarts_after=int(_value(level, "lvlRestart") or _BODY_LEVEL),
            all_decimal=is_on(_find(level, "isLgl")),
            in_capitals=is_on(_find(level, "rPr/caps")),
            paragraph_style=_value(level, "pStyle"),
            language=_value(level, "rPr/lang")[:2],
        )
        for level in parent.iter("{*}lvl")
        if 0 <= (depth := int(attribute(level, "ilvl") or 0)) < _BODY_LEVEL
    }


def _find(parent: Element | None, path: str) -> Element | None:
    return None if parent is None else parent.find("{*}" + path.replace("/", "/{*}"))


def _value(parent: Element | None, path: str) -> str:
    return attribute(_find(parent, path), "val")


def _properties(holder: Element) -> dict[str, Element]:
    return {local_name(each): each for each in holder.iterfind("{*}rPr/*")}


def _span(parent: Element, path: str, default: int) -> int:
    return min(int(_value(parent, path) or default), _MAX_COLUMNS)


def _children(parent: Element, names: set[str]) -> Iterator[Element]:
    """The outermost elements of these names, through content controls, revisions and other wrappers."""
    for child in parent:
        name = local_name(child)
        if name in names:
            yield child
        elif name not in _UNSEEN and len(child):
            yield from _children(child, names)
