import pytest

from legajo.errors import UnreadableDocument
from legajo.knowledge.converters import convert
from tests.converters.files import lines, outline, zipped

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
    ],
)
def test_a_page_says_what_a_reader_sees(markup, expected):
    assert lines(convert("a.html", markup.encode())) == [expected]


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


def test_a_book_with_drm_is_reported():
    locked = book(**{"META-INF/encryption.xml": '<encryption><CipherReference URI="book/a%20x.xhtml"/></encryption>'})
    with pytest.raises(UnreadableDocument, match="DRM"):
        convert("a.epub", locked)
