import io

from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from legajo.knowledge.converters import convert
from tests.converters.files import docx, lines, outline, paragraph

STYLES = """
<w:style w:styleId="Ttulo1"><w:name w:val="heading 1"/><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
<w:style w:styleId="Sub"><w:name w:val="Sub"/>
  <w:pPr><w:outlineLvl w:val="1"/><w:numPr><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
<w:style w:styleId="Own"><w:name w:val="Own"/><w:basedOn w:val="Sub"/></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="0">
  <w:lvl w:ilvl="0"><w:numFmt w:val="upperRoman"/><w:lvlText w:val="Cláusula %1."/></w:lvl>
  <w:lvl w:ilvl="1"><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%1.%2)"/></w:lvl>
</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
"""


def test_word_headings_have_the_numbers_that_word_shows():
    styled = {"Contrato": "Title", "Objeto": "Ttulo1", "Faro": "Sub", "Casa": "Own", "Precio": "Ttulo1", "Pago": "Sub"}
    body = "".join(paragraph(text, style) for text, style in styled.items())
    contract = convert("a.docx", docx(body, styles=STYLES, numbering=NUMBERING))
    assert contract.title == "Contrato"
    assert outline(contract) == [
        (1, "Cláusula I. Objeto"),
        (2, "I.a) Faro"),
        (2, "I.b) Casa"),
        (1, "Cláusula II. Precio"),
        (2, "II.a) Pago"),
    ]


def test_word_without_styles_gets_an_outline_from_its_wording():
    body = "".join(map(paragraph, ["PRIMERA.- Objeto", "Un faro.", "SEGUNDA.- Precio", "Diez euros."]))
    assert outline(convert("a.docx", docx(body))) == [(1, "PRIMERA.- Objeto"), (1, "SEGUNDA.- Precio")]


def test_word_revisions_text_boxes_and_footnotes():
    body = f"""<w:sdt><w:sdtContent><w:p><w:r><w:t>Pay </w:t></w:r><w:del><w:r><w:delText>ten</w:delText></w:r></w:del>
        <w:ins><w:r><w:t>twelve</w:t><w:footnoteReference w:id="2"/></w:r></w:ins>
        <w:r><w:pict><w:txbxContent>{paragraph("Boxed")}</w:txbxContent></w:pict></w:r></w:p></w:sdtContent></w:sdt>"""
    notes = f'<w:footnote w:id="2">{paragraph("In euros.")}</w:footnote>'
    assert lines(convert("a.docx", docx(body, footnotes=notes))) == ["Pay twelve[^2]", "Boxed", "[^2]: In euros."]


def test_word_table_with_a_cell_merged_down():
    def cell(text):
        return f"<w:tc>{paragraph(text)}</w:tc>" if text else "<w:tc><w:tcPr><w:vMerge/></w:tcPr><w:p/></w:tc>"

    rows = (f"<w:tr>{cell(a)}{cell(b)}</w:tr>" for a, b in [("City", "Name"), ("Vigo", "Ana"), ("", "Eva")])
    table = convert("a.docx", docx(f"<w:tbl>{''.join(rows)}</w:tbl>"))
    assert lines(table) == ["City: Vigo | Name: Ana", "City: Vigo | Name: Eva"]


def test_word_text_box_in_a_cell():
    box = f"<w:p><w:r><w:pict><w:txbxContent>{paragraph('Ana')}</w:txbxContent></w:pict></w:r></w:p>"
    cells = [(paragraph("City"), paragraph("Name")), (paragraph("Vigo"), box)]
    rows = "".join(f"<w:tr><w:tc>{a}</w:tc><w:tc>{b}</w:tc></w:tr>" for a, b in cells)
    assert lines(convert("a.docx", docx(f"<w:tbl>{rows}</w:tbl>"))) == ["City: Vigo | Name: Ana"]


def test_word_exponent_stays_apart_from_its_figure():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r>'
    body = f"<w:p><w:r><w:t>10</w:t></w:r>{raised}<w:r><w:t> m</w:t></w:r>{raised}</w:p>"
    assert lines(convert("a.docx", docx(body))) == ["10^3 m3"]


def test_slides_are_pages_with_tables_charts_and_notes():
    deck = Presentation()
    first = deck.slides.add_slide(deck.slide_layouts[1])
    first.shapes.title.text, first.placeholders[1].text = "Plan", "Open in May"
    first.notes_slide.notes_text_frame.text = "Thank the crew"
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    table = shapes.add_table(3, 2, 0, 0, 9000, 9000).table
    for index, text in enumerate(["City", "Name", "Vigo", "Ana", "", "Eva"]):
        table.cell(*divmod(index, 2)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Boats", [4, 7])
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9000, 9000, data)
    deck.save(buffer := io.BytesIO())

    slides = convert("a.pptx", buffer.getvalue())
    assert (slides.title, outline(slides)) == ("Plan", [(1, "Plan"), (1, "Slide 2")])
    assert slides.pages == [heading.start for heading in slides.headings]
    assert lines(slides) == [
        *["Plan", "Open in May", "Thank the crew", "Slide 2"],
        *["City: Vigo | Name: Ana", "City: Vigo | Name: Eva", "Boats | May: 4 | June: 7"],
    ]
