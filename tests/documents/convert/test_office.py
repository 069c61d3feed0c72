import io

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from legajo.documents.convert import convert
from tests.documents.convert.files import docx, lines, outline, paragraph, run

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


def headed(rows):
    return f"<w:tbl>{rows.replace('<w:tr>', '<w:tr><w:trPr><w:tblHeader/></w:trPr>', 1)}</w:tbl>"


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
    assert lines(convert("a.docx", docx(body, footnotes=notes))) == ["Pay twelve[^1]", "[^1]: In euros.", "Boxed"]


def test_word_table_with_a_cell_merged_down():
    def cell(text):
        return f"<w:tc>{paragraph(text)}</w:tc>" if text else "<w:tc><w:tcPr><w:vMerge/></w:tcPr><w:p/></w:tc>"

    rows = (f"<w:tr>{cell(a)}{cell(b)}</w:tr>" for a, b in [("City", "Name"), ("Vigo", "Ana"), ("", "Eva")])
    table = convert("a.docx", docx(headed("".join(rows))))
    assert lines(table) == ["City: Vigo | Name: Ana", "City: Vigo | Name: Eva"]


def test_word_text_box_in_a_cell():
    box = f"<w:p><w:r><w:pict><w:txbxContent>{paragraph('Ana')}</w:txbxContent></w:pict></w:r></w:p>"
    cells = [(paragraph("City"), paragraph("Name")), (paragraph("Vigo"), box)]
    rows = "".join(f"<w:tr><w:tc>{a}</w:tc><w:tc>{b}</w:tc></w:tr>" for a, b in cells)
    assert lines(convert("a.docx", docx(headed(rows)))) == ["City: Vigo | Name: Ana"]


def test_word_exponent_stays_apart_from_its_figure():
    raised = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r>'
    body = f"<w:p><w:r><w:t>10</w:t></w:r>{raised}<w:r><w:t> m</w:t></w:r>{raised}</w:p>"
    assert lines(convert("a.docx", docx(body))) == ["10^3 m3"]


def item(text, depth=0, mark=""):
    numbered = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="1"/></w:numPr>'
    return f"<w:p><w:pPr>{numbered}<w:rPr>{mark}</w:rPr></w:pPr>{run(text)}</w:p>"


def test_word_articles_can_run_straight_through_chapters():
    numbering = NUMBERING.replace('<w:lvlText w:val="%1.%2)"/>', '<w:lvlRestart w:val="0"/><w:lvlText w:val="%2)"/>')
    body = item("A") + item("B", 1) + item("C") + item("D", 1)
    assert lines(convert("a.docx", docx(body, numbering=numbering)))[1::2] == ["a) B", "b) D"]


def test_word_list_style_keeps_its_numbers():
    numbering = NUMBERING.replace('Id="0">', 'Id="7"><w:styleLink w:val="Legal"/>')
    numbering += '<w:abstractNum w:abstractNumId="0"><w:numStyleLink w:val="Legal"/></w:abstractNum>'
    assert lines(convert("a.docx", docx(item("Objeto"), numbering=numbering))) == ["Cláusula I. Objeto"]


def test_word_deleted_paragraph_takes_no_number():
    body = item("Objeto") + item("", mark="<w:del/>") + item("Precio")
    assert lines(convert("a.docx", docx(body, numbering=NUMBERING))) == ["Cláusula I. Objeto", "Cláusula II. Precio"]


@pytest.mark.parametrize(
    ("style", "language", "second", "last"),
    [
        ("ordinalText", "es-ES", "Segundo", "Vigésimo primero"),
        ("ordinalText", "en-GB", "Second", "Twenty-first"),
        ("cardinalText", "en-GB", "Two", "Twenty-one"),
        ("ordinal", "en-GB", "2nd", "21st"),
        ("ordinalText", "fi-FI", "2", "21"),
    ],
)
def test_word_numbers_in_words(style, language, second, last):
    styles = f'<w:docDefaults><w:rPrDefault><w:rPr><w:lang w:val="{language}"/></w:rPr></w:rPrDefault></w:docDefaults>'
    content = docx(item("x") * 21, styles=styles, numbering=NUMBERING.replace("upperRoman", style))
    assert lines(convert("a.docx", content))[1::19] == [f"Cláusula {second}. x", f"Cláusula {last}. x"]


def math(name, **parts):
    inner = "".join(f"<w:{part}>{run(text)}</w:{part}>" for part, text in parts.items())
    return f"<w:oMath><w:{name}>{inner}</w:{name}></w:oMath>"


def form_field(data):
    return f"<w:r><w:fldChar><w:ffData>{data}</w:ffData></w:fldChar></w:r>"


@pytest.mark.parametrize(
    ("runs", "shown"),
    [
        (run("15", "<w:strike/>") + run("45") + run(" not", "<w:dstrike/>"), "45"),
        (run("15", '<w:rStyle w:val="Old"/>') + run("45", '<w:rStyle w:val="Old"/><w:strike w:val="0"/>'), "45"),
        (run("Ask for more. ", "<w:vanish/>") + run("Fee"), "Fee"),
        (run("Date:") + f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('Click here')}</w:sdt>", "Date:"),
        (run("1") + math("f", num="1", den="2") + run(" days"), "1 1/2 days"),
        (math("f", num="a+b", den="2"), "(a+b)/2"),
        (math("sSup", e="10", sup="6"), "10^6"),
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("m"), "5 µm"),
        (run("£", '<w:rFonts w:ascii="Symbol"/>') + run(" £5"), "≤ £5"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Pets"), "☑ Pets"),
        (form_field("<w:checkBox><w:checked/></w:checkBox>") + form_field("<w:checkBox/>"), "☒☐"),
        (form_field('<w:ddList><w:result w:val="1"/><w:listEntry w:val="A"/><w:listEntry w:val="B"/></w:ddList>'), "B"),
    ],
)
def test_word_says_what_a_reader_sees(runs, shown):
    styles = '<w:style w:styleId="Old"><w:rPr><w:strike/></w:rPr></w:style>'
    assert lines(convert("a.docx", docx(f"<w:p>{runs}</w:p>", styles=styles))) == [shown]


def test_word_charts_and_diagrams():
    chart = """<chartSpace><ser><tx><v>Share</v></tx><cat><pt idx="0"><v>Lugo</v></pt></cat>
        <val><formatCode>0%</formatCode><pt idx="0"><v>0.4</v></pt></val></ser></chartSpace>"""
    files = {"chart": ("c.xml", chart), "diagramData": ("d.xml", "<model><p><r><t>Board</t></r></p></model>")}
    body = '<w:p><w:r><w:drawing><chart id="chart"/><relIds dm="diagramData"/></w:drawing></w:r></w:p>'
    assert lines(convert("a.docx", docx(body, files=files))) == ["Share | Lugo: 40%", "Board"]


@pytest.mark.parametrize(
    "file",
    [
        ("part.html", "<h1>Año</h1><p>Text</p>"),
        ("part.docx", docx(paragraph("Año", "Heading1") + paragraph("Text"))),
        ("part.mht", "Content-Type: text/html; charset=utf-8\n\n<h1>Año</h1><p>Text</p>"),
    ],
    ids=["html", "docx", "mht"],
)
def test_word_reads_a_file_merged_into_it(file):
    merged = convert("a.docx", docx('<w:altChunk w:id="aFChunk"/>' + paragraph("End"), files={"aFChunk": file}))
    assert (lines(merged), outline(merged)) == (["Año", "Text", "End"], [(1, "Año")])


def test_a_hidden_slide_is_left_out_and_keeps_its_number():
    deck = Presentation()
    for title in ("Draft", "Plan"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
    deck.slides[0].element.set("show", "0")
    line = slide.placeholders[1].text_frame.paragraphs[0]
    old, new = line.add_run(), line.add_run()
    old.text, new.text = "15", "45 days"
    old.font._element.set("strike", "sngStrike")
    deck.save(buffer := io.BytesIO())
    slides = convert("a.pptx", buffer.getvalue())
    assert (slides.title, lines(slides), slides.pages) == ("Plan", ["Plan", "45 days"], [0, 0])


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
        *["City | Name", "Vigo | Ana", "Vigo | Eva", "Boats | May: 4 | June: 7"],
    ]


def test_word_numbers_are_in_the_language_that_their_list_states():
    numbering = NUMBERING.replace('"upperRoman"/>', '"ordinalText"/><w:rPr><w:lang w:val="es-ES"/></w:rPr>')
    assert lines(convert("a.docx", docx(item("Objeto"), numbering=numbering))) == ["Cláusula Primero. Objeto"]
