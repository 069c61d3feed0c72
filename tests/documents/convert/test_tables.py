import pytest

from legajo.documents.convert import convert
from legajo.documents.convert.tables import find_header, read_rows
from legajo.errors import UnreadableDocument
from tests.documents.convert.files import docx, lines, run, xlsx

ROWS = ["Nombre: Ana Muñoz | Ciudad: Vigo | Importe: 12,5", "Nombre: Luis | Ciudad: León | Importe: 8,25"]
CSV = "Nombre;Ciudad;Importe\nAna Muñoz;Vigo;12,5\nLuis;León;8,25\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace(";", "\t"),
        CSV.replace(";", " | "),
        CSV.replace("\n", "\r\n;;\r\n\r\n"),
        f"sep=;\n{CSV}",
        f"```csv\n{CSV}```\n",
        'Nombre, Ciudad, Importe\n"Ana\nMuñoz", Vigo, "12,5"\nLuis, León, "8,25"',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(text, encoding):
    assert lines(convert("a.csv", text.encode(encoding))) == ROWS


def test_title_rows_stay_above_the_table():
    content = f"Ventas, 2025\nFecha:;hoy;\n\n{CSV}".encode()
    assert find_header(list(read_rows(content).values())) == 2
    assert lines(convert("a.csv", content)) == ["Ventas, 2025", "Fecha: hoy", *ROWS]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana,12\nLuis,8", ["Ana | 12", "Luis | 8"]),
        ("Ana,12,No,No,Yes\nLuis,8,No,Yes,Yes", ["Ana | 12 | No | No | Yes", "Luis | 8 | No | Yes | Yes"]),
        ("Name:,City:\nAna,Vigo\nEva,León", ["Name: | City:", "Ana | Vigo", "Eva | León"]),
        ("Name,City", ["Name | City"]),
        ("Importe\n1.200,50\n30\n-45,10 €", ["Importe", "1.200,50", "30", "-45,10 €"]),
        (",2024,2025\nSales,5,5", ["Sales | 2024: 5 | 2025: 5"]),
        (
            "Name,City\nAna,Vigo,extra\nLuis\nEva,León",
            ["Name | City", "Ana | Vigo | extra", "Luis", "Eva | León"],
        ),
        ("Note\nLate, again\nFine\nPaid", ["Note", "Late, again", "Fine", "Paid"]),
        (
            "Id,Name,Due,Note,Owner\n1,Ana,,,\n2,Eva,,x,y",
            ["Id | Name | Due | Note | Owner", "Id: 1 | Name: Ana", "Id: 2 | Name: Eva | Note: x | Owner: y"],
        ),
    ],
)
def test_irregular_tables_lose_nothing(text, expected):
    assert lines(convert("a.csv", text.encode())) == expected


def test_a_digit_in_the_phrases_below_does_not_make_a_row_the_header():
    rows = "".join(f"{n}.,View {x},It is bound in after page {n}\n" for n, x in enumerate("abcdefghijk"))
    assert lines(convert("a.csv", f",Cover,Loose\n{rows}".encode()))[1] == "0. | View a | It is bound in after page 0"


def test_a_long_cell_is_read_whole():
    assert read_rows(b"a,b\n1," + b"x" * 300_000)[2] == ["1", "x" * 300_000]


def test_a_quote_left_open_is_reported_with_its_line():
    with pytest.raises(UnreadableDocument, match="line 2 is never closed"):
        read_rows(b'a,b\n1,"open\n2,x\n3,y\n')
    with pytest.raises(UnreadableDocument, match="line 2 is never closed"):
        read_rows(b'a,b\n1,"open\n2,x\n3,"y"\n4,z\n')
    assert read_rows(b'a,b\n\n1,"two\nlines"\n2,x') == {1: ["a", "b"], 3: ["1", "two\nlines"], 5: ["2", "x"]}


def in_each_format(rows, bold=lambda row, column: False):
    def word_cell(text, is_bold):
        return f"<w:tc><w:p>{run(text, '<w:b/>' * is_bold)}</w:p></w:tc>"

    def fill(book):
        page, heavy = book.add_worksheet("Data"), book.add_format({"bold": True})
        for y, row in enumerate(rows):
            for x, text in enumerate(row):
                page.write(y, x, text, heavy if bold(y, x) else None)

    word = web = ""
    for y, row in enumerate(rows):
        word += f"<w:tr>{''.join(word_cell(text, bold(y, x)) for x, text in enumerate(row))}</w:tr>"
        web += "<tr>" + "".join(f"<td><b>{text}</b>" if bold(y, x) else f"<td>{text}" for x, text in enumerate(row))
    return [
        lines(convert("a.docx", docx(f"<w:tbl>{word}</w:tbl>"))),
        lines(convert("a.html", f"<table>{web}</table>".encode())),
        lines(convert("a.xlsx", xlsx(fill)))[1:],
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["Seller", "Marta Quiroga"], ["Buyer", "Brezo SA"], ["Notary", "Luis Prado"]],
        [["Client", "Brezo SA"], ["Net", "1000"], ["VAT", "210"], ["Total", "1210"]],
        [["Name", "Ana", "City", "Vigo"], ["Age", "31", "Postcode", "36201"], ["Desk", "4", "Phone", "600"]],
        [["Ana", "Madrid", "Madrid"], ["Eva", "Vigo", "Pontevedra"], ["Luis", "", "Lugo"]],
        [["Ana", "1990", "2015"], ["Eva", "1985", "2011"]],
        [[f"Boat {number}", f"A-{number}", "open"] for number in range(30)],
        [["Ana"], ["Eva"], ["Luis"]],
        [["Ana Muñoz", "Vigo", "pendiente"], ["Luis", "Lugo", "1200"], ["Eva", "León", "900"]],
        [["Ana", "Vigo", "N/A"], ["Luis", "Lugo", "1200"], ["Eva", "León", "900"]],
    ],
)
def test_a_row_of_data_is_never_taken_for_a_header(rows):
    plain = [" ".join(" | ".join(row).split()) for row in rows]
    assert lines(convert("a.csv", "\n".join(map(",".join, rows)).encode())) == plain
    assert in_each_format(rows) == [plain] * 3
    assert in_each_format(rows, bold=lambda row, column: column == 0) == [plain] * 3


def test_a_first_row_that_stands_out_names_the_columns():
    rows = [["Name", "City"], ["Ana", "Vigo"]]
    assert in_each_format(rows, bold=lambda row, column: row == 0) == [["Name: Ana | City: Vigo"]] * 3
    assert in_each_format(rows, bold=lambda row, column: True) == [["Name | City", "Ana | Vigo"]] * 3


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [
        ("Port,Fee", "Port {0},{0}", "Port: Port 0 | Fee: 0"),
        ("Owner,Status", "Ana,open", "Owner: Ana | Status: open"),
        ("Client,Brezo SA\nItem,Q1,Q2", "Rope,{0},5", "Item: Rope | Q1: 0 | Q2: 5"),
    ],
)
def test_a_long_table_shows_its_header_by_its_values(header, row, first):
    text = "\n".join([header, *map(row.format, range(12))])
    assert lines(convert("a.csv", text.encode()))[-12] == first


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a\t"Big deal\nb\tsmall\nc\t5" pipe', [["a", '"Big deal'], ["b", "small"], ["c", '5" pipe']]),
        ('a\t"\nb\t"\n', [["a", '"'], ["b", '"']]),
        ('a\tx\nb\t"open', [["a", "x"], ["b", '"open']]),
        ('a\t"Faro" hotel\nb\tx', [["a", '"Faro" hotel'], ["b", "x"]]),
        ('a\t"two\nlines"\tz\nb\tx\ty', [["a", "two\nlines", "z"], ["b", "x", "y"]]),
    ],
)
def test_a_quote_in_a_tsv_merges_no_rows(text, expected):
    assert list(read_rows(text.encode()).values()) == expected


def test_pounds_in_a_csv_saved_by_excel():
    content = "1001,Acme Ltd,£120.00\n1002,Beta plc,£80.00\n".encode("cp1252")
    assert lines(convert("a.csv", content)) == ["1001 | Acme Ltd | £120.00", "1002 | Beta plc | £80.00"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_page_or_a_text_that_is_named_xls_is_read_as_excel_opens_it(encoding):
    page = "<html><table><tr><td>" + CSV.strip().replace(";", "<td>").replace("\n", "<tr><td>")
    for text in (page, CSV.replace(";", "\t")):
        assert lines(convert("a.xls", text.encode(encoding))) == ROWS
    with pytest.raises(UnreadableDocument):
        convert("a.xls", '<?xml version="1.0"?>\n\t<Workbook/>'.encode(encoding))
