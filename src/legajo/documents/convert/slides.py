"""PowerPoint, and the shapes and charts that Word stores alike."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from legajo.documents.convert.converted import MAX_PAGES, Builder, Converted, check_limit
from legajo.documents.convert.office_parts import Archive, Element, attribute, formatted_number, list_number, local_name
from legajo.documents.convert.tables import Spanned, cell, row_line, table_text

# These fonts draw other signs in the place of letters: "m" in Symbol is µ.
_SYMBOL_FONTS = {
    "symbol": str.maketrans(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-@£¥¬\xad®¯³´¶·¸¹º»ÒÓÔÖ×ÞåâãäÎ¢²\xa0",
        "αβχδεφγηιϕκλµνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ−≅≤∞←↑→↓≥×∂•÷≠≡≈®©™√⋅⇒∑®©™∈′″€",
    ),
    "wingdings": str.maketrans("opqr¨xýþûüßàáâçèðl§nØ\x9fJL()*", "☐☐☐☐☐☒☒☑✗✓←→↑↓←→→•••••☺☹☎☎✉"),
    "wingdings 2": str.maketrans("£*OPQRST", "☐☐✗✓☒☑☒☒"),
}
# Word often stores such a character 0xF000 higher, among those for private use.
_FROM_PRIVATE_USE = {0xF000 + code: code for code in range(0x20, 0x100)}
_AUTO_NUMBERS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_DATE_FORMAT = re.compile(r"(?:\[[^\]]*\])?[dmy]+\W.*[dy]", re.IGNORECASE)
_LAST_DAY = 2_958_465

_TITLES = {"title", "ctrTitle"}
_FURNITURE = {"sldNum", "dt", "ftr", "hdr", "sldImg"}


def symbol_text(text: str, font: str) -> str:
    """The characters that a font shows for this text."""
    if (signs := _SYMBOL_FONTS.get(font.lower())) is None:
        return text
    return text.translate(_FROM_PRIVATE_USE).translate(signs)


def equation_text(equation: Element, before: str = "") -> str:
    """An equation on one line, as in (a+b)/2 or x^2. `before` is the text that it follows."""
    text = ""
    for child in equation:
        name = local_name(child)
        if name == "t":
            text += child.text or ""
        elif name == "f":
            # 1 and 3/4 must not read 13/4.
            gap = " " if (text or before)[-1:].isalnum() else ""
            text += f"{gap}{_operand(child.find('{*}num'))}/{_operand(child.find('{*}den'))} "
        elif name in ("sup", "sub") and (index := _operand(child)):
            text += ("^" if name == "sup" else "_") + index + " " * (local_name(equation) == "nary")
        elif name == "rad":
            degree = _operand(child.find("{*}deg"))
            text += f"{_operand(child.find('{*}e'))}^(1/{degree})" if degree else f"√{_operand(child.find('{*}e'))}"
        elif name == "d":
            inside = ", ".join(map(equation_text, child.findall("{*}e")))
            text += _sign(child, "begChr", "(") + inside + _sign(child, "endChr", ")")
        elif name == "nary":
            text += _sign(child, "chr", "∫") + equation_text(child)
        elif name != "del" and not name.endswith("Pr"):
            is_apart = local_name(equation) in ("m", "mr", "eqArr", "func")
            text += " " * is_apart + equation_text(child, text or before)
    return text.rstrip() if before[-1:].isalnum() else text.strip()


def _operand(element: Element | None) -> str:
    text = "" if element is None else equation_text(element)
    return text if re.fullmatch(r"[\w.,]*|\([^()]*\)", text) else f"({text})"


def _sign(element: Element, name: str, default: str) -> str:
    stated = element.find(f"{{*}}{local_name(element)}Pr/{{*}}{name}")
    return default if stated is None else attribute(stated, "val")


def shape_text(shape: Element) -> str:
    """A line for each paragraph, with its automatic number and without what is struck out."""
    lines = []
    counts: dict[int, int] = {}
    for paragraph in shape.iter("{*}p"):
        if not (text := _paragraph_text(paragraph).strip()):
            continue
        depth = int(attribute(paragraph.find("{*}pPr"), "lvl") or 0)
        rule = paragraph.find("{*}pPr/{*}buAutoNum")
        counts = {level: count for level, count in counts.items() if level < depth + (rule is not None)}
        if rule is not None:
            counts[depth] = counts.get(depth, int(rule.get("startAt", 1)) - 1) + 1
            scheme = rule.get("type", "")
            number = list_number(counts[depth], _AUTO_NUMBERS.get(scheme[:7], "decimal"))
            text = f"{'(' * ('Both' in scheme)}{number}{')' if 'Paren' in scheme else '.'} {text}"
        lines.append(text)
    return "\n".join(lines)


def _paragraph_text(paragraph: Element) -> str:
    text = ""
    for run in paragraph:
        look = run.find("{*}rPr")
        if local_name(run) == "br":
            text += " "
        elif (equation := run.find(".//{*}oMath")) is not None:
            text += equation_text(equation, text)
        elif attribute(look, "strike") in ("", "noStrike"):
            own = symbol_text(run.findtext("{*}t") or "", attribute(run.find("{*}rPr/{*}latin"), "typeface"))
            if font := attribute(run.find("{*}rPr/{*}sym"), "typeface"):
                own = "".join(symbol_text(sign, font) if ord(sign) in _FROM_PRIVATE_USE else sign for sign in own)
            is_raised = attribute(look, "baseline")[:1] not in ("", "0", "-")
            text += "^" * (is_raised and text[-1:].isdecimal() and own.lstrip("-−")[:1].isdecimal()) + own
    return text


def drawing_text(reference: Element, archive: Archive, links: dict[str, tuple[str, str]]) -> str:
    """The text of the chart or diagram that a `chart` or `relIds` element refers to."""
    link = links.get(attribute(reference, "dm") or attribute(reference, "id"))
    if link is None:
        return ""
    root = archive.xml(link[1])
    lines = [shape_text(root)]
    for series in root.iter("{*}ser"):
        categories = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        names = ["", *(categories.get(index, "") for index in values)]
        lines.append(row_line(names, [series.findtext("{*}tx//{*}v") or "", *values.values()]))
    return "\n".join(lines)


def _points(series: Element, axis: str) -> dict[str | None, str]:
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode") or ""
    points: dict[str | None, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        text = point.findtext("{*}v") or ""
        if code and _NUMBER.fullmatch(text):
            is_date = _DATE_FORMAT.match(code) and 0 < float(text) <= _LAST_DAY
            text = str(date(1899, 12, 30) + timedelta(float(text))) if is_date else formatted_number(float(text), code)
        # Categories in groups list the innermost first.
        points.setdefault(point.get("idx"), text)
    return points


def read(content: bytes) -> Converted:
    archive = Archive(content)
    main = archive.linked("")["officeDocument"]
    presentation, links = archive.xml(main), archive.links(main)
    if local_name(presentation) != "presentation":
        raise ValueError("another kind of Office file")
    slides = presentation.findall("{*}sldIdLst/{*}sldId")
    check_limit(len(slides), MAX_PAGES, "slides")
    builder, titles = Builder(), []
    for number, slide in enumerate(slides, 1):
        [link] = [str(value) for key, value in slide.items() if str(key).endswith("}id")]
        name = links[link][1]
        root = archive.xml(name)
        builder.page()  # A hidden slide keeps its number.
        if root.get("show") in {"0", "false"}:
            continue
        shapes = list(_shapes(root))
        title = next((shape for shape in shapes if _role(shape) in _TITLES), None)
        titles.append("" if title is None else shape_text(title))
        builder.heading(1, titles[-1] or f"Slide {number}")
        parts = archive.links(name)
        for shape in shapes:
            if shape is not title:
                builder.paragraph(_content(shape, archive, parts))
        if notes := dict(parts.values()).get("notesSlide"):
            builder.paragraph("\n".join(map(shape_text, _shapes(archive.xml(notes)))))
    return builder.finish("".join(titles[:1]) or archive.title(), outline=False)


def _shapes(parent: Element) -> Iterator[Element]:
    for child in parent:
        name = local_name(child)
        if attribute(child.find("*/{*}cNvPr"), "hidden") in {"1", "true"}:
            continue
        if name in {"sp", "graphicFrame"}:
            if _role(child) not in _FURNITURE:
                yield child
        elif name != "Fallback":
            yield from _shapes(child)


def _role(shape: Element) -> str:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _content(shape: Element, archive: Archive, parts: dict[str, tuple[str, str]]) -> str:
    if (table := shape.find(".//{*}tbl")) is not None:
        return _table(table)
    if (drawing := next(shape.iter("{*}chart", "{*}relIds"), None)) is not None:
        return drawing_text(drawing, archive, parts)
    return shape_text(shape)


def _table(table: Element) -> str:
    # PowerPoint turns the header row on in every new table, lists of labels and values too.
    has_header = attribute(table.find("{*}tblPr"), "firstRow") in {"1", "true"}
    has_header = has_header and len(table.findall("{*}tblGrid/{*}gridCol")) > 2
    rows: list[list[str]] = []
    for row in table.findall("{*}tr"):
        texts: list[str] = []
        for column, each in enumerate(row.findall("{*}tc")):
            if each.get("hMerge") in {"1", "true"} and texts:
                texts.append(texts[-1] if isinstance(texts[-1], Spanned) else Spanned(texts[-1]))
            elif each.get("vMerge") in {"1", "true"} and rows and column < len(rows[-1]):
                texts.append(rows[-1][column])
            else:
                is_bold = all(attribute(run.find("{*}rPr"), "b") in {"1", "true"} for run in each.iter("{*}r"))
                texts.append(cell(shape_text(each), "header" if has_header and not rows else "bold" * is_bold))
        rows.append(texts)
    return table_text(rows)
