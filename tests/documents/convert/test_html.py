import pytest

from legajo.documents.convert import convert
from legajo.errors import UnreadableDocument
from tests.documents.convert.files import lines, outline, zipped

PAGE = """<html><head><meta charset="iso-8859-1"><title>Faros | Puerto</title><style>p {}</style>
<link rel="canonical" href="https://example.org/faros"></head><body><header><a>Inicio</a></header><nav>Menú</nav>
<h1>Faros</h1><script>track()</script><p>Un <b>año</b>
de luz&nbsp;&amp; mar.<!-- draft --></p><p hidden>Oculto</p><h2>Tareas</h2><ol start="3"><li><p>Subir</p><li>Bajar</ol>
<table><tr><th rowspan=2>Puerto<th colspan=2>Tasa<tr><th>Día<th>Noche
<tr><td rowspan=2>Vigo<td>1<td>2<tr><td>3<td>4</table>
<table><tr><th>Altura<td>Alta<tr><th>Color<td>Rojo</table>
<pre>a
  b</pre><footer>Aviso legal</footer></body></html>"""


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_page_keeps_its_content_and_drops_the_rest(encoding):
    page = convert("a.html", PAGE.encode(encoding))
    assert (page.title, page.metadata) == ("Faros", {"source": "https://example.org/faros"})
    assert outline(page) == [(1, "Faros"), (2, "Tareas")]
    assert lines(page) == [
        *["Faros", "Un año de luz & mar.", "Tareas", "3. Subir", "4. Bajar"],
        *["Puerto: Vigo | Tasa Día: 1 | Tasa Noche: 2", "Puerto: Vigo | Tasa Día: 3 | Tasa Noche: 4"],
        *["Altura | Alta", "Color | Rojo", "a", "  b"],
    ]


def test_a_table_used_for_layout_keeps_its_headings():
    page = convert("a.htm", b"<table><tr><td><h2>One</h2>x<tr><td><h2>Two</h2>y</table>")
    assert (outline(page), lines(page)) == ([(2, "One"), (2, "Two")], ["One", "x", "Two", "y"])


def test_tags_left_open_lose_no_text():
    assert lines(convert("a.html", b"<font>a " * 200 + b"end")) == ["a " * 200 + "end"]


def test_text_after_the_end_tag_is_kept():
    assert lines(convert("a.html", b"<p>a</p></body></html><p>after</p>")) == ["a", "after"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Pay in <del>30</del><ins>20</ins> days", "Pay in 20 days"),
        ("10<sup>3</sup> m<sup>2</sup>, 1<sup>st</sup>", "10^3 m2, 1st"),
        ('<b hidden="hidden">Old</b><b hidden="until-found">Folded</b>', "Folded"),
        ('<s>15</s>45, <i style="text-decoration: underline line-through">not </i>due', "45, due"),
        ('<style>.c1{text-decoration:line-through}</style><p><i class="c0 c1">15</i>45', "45"),
        ('<ol type="a" start="2"><li>Rent</ol>', "b. Rent"),
        ('<ol style="list-style-type: upper-roman"><li><s>Old</s><li>Rent</ol>', "II. Rent"),
        ('<ol><li value="7">Rent</ol>', "7. Rent"),
        ("<input type=checkbox checked>Pets <select><option>A<option selected>B</select>", "☒ Pets B"),
        ("<math><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", "3/4"),
        ("<header><h2>Chapter 2</h2></header>", "Chapter 2"),
    ],
)
def test_a_page_says_what_a_reader_sees(markup, expected):
    assert lines(convert("a.html", markup.encode())) == [expected]


def test_a_struck_cell_keeps_its_column():
    page = b"<table><tr><th>Old<th>New<tr><td style='text-decoration:line-through'>4<td>5</table>"
    assert lines(convert("a.html", page))[-1] == "New: 5"


@pytest.mark.parametrize(
    ("text", "charset"),
    [("Счёт", "koi8-r"), ("5 €", "iso-8859-15"), ("Łódź", "iso-8859-2"), ("Mokėjimų", "windows-1257")],
)
def test_a_declared_charset_is_honoured(text, charset):
    assert lines(convert("a.html", f'<meta charset="{charset}"><p>{text}'.encode(charset))) == [text]


def book(**extra):
    items = "".join(f'<item id="{name}" href="{name}%20x.xhtml" media-type="application/xhtml+xml"/>' for name in "ab")
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/content.opf"/></container>',
            "book/content.opf": f"<package><metadata><title>Tides</title></metadata><manifest>{items}</manifest>"
            '<spine><itemref idref="b"/><itemref idref="a"/></spine></package>',
            "book/a x.xhtml": "<html><body><h1>Ebb</h1><p>Out.</p></body></html>",
            "book/b x.xhtml": '<?xml version="1.0"?><html><head><title/></head><body><h1>Flow</h1>In.</body></html>',
            **extra,
        }
    )


def test_a_book_reads_in_the_order_of_its_spine():
    tides = convert("a.epub", book())
    assert (tides.title, lines(tides)) == ("Tides", ["Flow", "In.", "Ebb", "Out."])


def test_a_chapter_keeps_its_header_and_footer():
    chapter = "<body><header><p>Part two</p></header>Out.<footer>A note.</footer></body>"
    assert lines(convert("a.epub", book(**{"book/a x.xhtml": chapter})))[2:] == ["Part two", "Out.", "A note."]


def test_a_book_with_drm_is_reported():
    locked = book(**{"META-INF/encryption.xml": '<encryption><CipherReference URI="book/a%20x.xhtml"/></encryption>'})
    with pytest.raises(UnreadableDocument, match="DRM"):
        convert("a.epub", locked)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>Notes<td><tr><th>Client<td>Brezo<tr><th>Port<td>Vigo", ["Notes", "Client | Brezo", "Port | Vigo"]),
        (
            "<tr><td><th>Basic<th>Pro<tr><th>Support<td><img alt=No><td><img alt=Yes><tr><th>Users<td>5<td>50",
            ["Support | Basic: No | Pro: Yes", "Users | Basic: 5 | Pro: 50"],
        ),
    ],
)
def test_a_label_beside_cells_with_no_text_is_no_header(rows, expected):
    assert lines(convert("a.html", f"<table>{rows}</table>".encode())) == expected
