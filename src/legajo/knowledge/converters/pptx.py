"""PowerPoint: each slide is a page under a heading, with its tables, charts, diagrams and speaker's notes."""

from collections.abc import Iterator

from legajo.knowledge.converters.archive import Archive, Element, attribute, local_name
from legajo.knowledge.converters.converted import Builder, Converted
from legajo.knowledge.converters.limits import MAX_PAGES, check_limit
from legajo.knowledge.converters.tables import row_line, table_text

_TITLES = {"title", "ctrTitle"}
_FURNITURE = {"sldNum", "dt", "ftr", "hdr", "sldImg"}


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
        shapes = list(_shapes(archive.xml(name)))
        title = next((shape for shape in shapes if _role(shape) in _TITLES), None)
        titles.append("" if title is None else _text(title))
        builder.page()
        builder.heading(1, titles[-1] or f"Slide {number}")
        parts = archive.links(name)
        for shape in shapes:
            if shape is not title:
                builder.paragraph(_shape_text(shape, archive, parts))
        if notes := dict(parts.values()).get("notesSlide"):
            builder.paragraph("\n".join(map(_text, _shapes(archive.xml(notes)))))
    return builder.finish("".join(titles[:1]) or archive.title(), outline=False)


def _shapes(parent: Element) -> Iterator[Element]:
    for child in parent:
        name = local_name(child)
        if name in {"sp", "graphicFrame"}:
            if _role(child) not in _FURNITURE:
                yield child
        elif name != "Fallback":
            yield from _shapes(child)


def _role(shape: Element) -> str:
    return attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _text(parent: Element) -> str:
    lines = ("".join(run.text or " " for run in line.iter("{*}t", "{*}br")) for line in parent.iter("{*}p"))
    return "\n".join(line.strip() for line in lines if line.strip())


def _shape_text(shape: Element, archive: Archive, parts: dict[str, tuple[str, str]]) -> str:
    if (table := shape.find(".//{*}tbl")) is not None:
        return _table(table)
    if chart := parts.get(attribute(shape.find(".//{*}chart"), "id")):
        return _chart(archive.xml(chart[1]))
    if diagram := parts.get(attribute(shape.find(".//{*}relIds"), "dm")):
        return _text(archive.xml(diagram[1]))
    return _text(shape)


def _table(table: Element) -> str:
    rows: list[list[str]] = []
    for row in table.findall("{*}tr"):
        cells: list[str] = []
        for column, cell in enumerate(row.findall("{*}tc")):
            if cell.get("hMerge") in {"1", "true"} and cells:
                cells.append(cells[-1])
            elif cell.get("vMerge") in {"1", "true"} and rows and column < len(rows[-1]):
                cells.append(rows[-1][column])
            else:
                cells.append(_text(cell))
        rows.append(cells)
    return table_text(rows)


def _chart(chart: Element) -> str:
    lines = [_text(chart)]
    for series in chart.iter("{*}ser"):
        categories, values = (
            {point.get("idx"): point.findtext("{*}v") or "" for point in series.findall(f"{{*}}{axis}//{{*}}pt")}
            for axis in ("cat", "val")
        )
        names = ["", *(categories.get(index, "") for index in values)]
        lines.append(row_line(names, [series.findtext("{*}tx//{*}v") or "", *values.values()]))
    return "\n".join(lines)
