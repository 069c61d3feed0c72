import re

import pytest

from legajo.documents.reading import matching_rows, rows_in
from legajo.errors import InvalidInput

CLIENTS, STATES = ["Cotopaxi", "Andes Sur", "Faro"], ["overdue", "paid", "partly paid", "unpaid"]
INVOICES = "Invoice,Client,Status,Total\n" + "".join(
    f"F-{number},{CLIENTS[number % 3]},{STATES[number % 4]},{number}00\n" for number in range(1, 361)
)
FACTURAS = """Texto | que no es la tabla.

| **Cliente** | Estado | Importe total | Vence |
|---|---|--:|---|
| Ibáñez | vencida | 1.250,50 € | 03/04/2026 |
| Ibáñez e Hijos | pagada | 980 € | 25/03/2026 |
| Faro | no pagada | -40,00 € | 01/02/2026 |
| Faro | vencida | 12.000 € | |
"""


@pytest.fixture
def tools(open_workspace):
    ws = open_workspace('[search]\nmode = "keyword"\nrerank = false\n')
    ws.upload("billing", "invoices.csv", INVOICES.encode())
    texts = {f"{n:03}.md": f"---\nstatus: {'draft' if n % 2 else 'signed'}\n---\n# Lease of flat {n}" for n in range(6)}
    ws.add_texts("leases", texts)
    return ws.agent().tools()


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("IBANEZ vencidas", [0]),
        ("cliente=Ibáñez", [0]),
        ("Cliente: hijos", [1]),
        ("estado=pagada", [1]),
        ("Cliente=Faro, Estado!=vencida", [2]),
        ("importe > 1000", [0, 3]),
        ("importe<0", [2]),
        ("importe=12000", [3]),
        ("vence>=2026-03-25; vence<2026-04-04", [0, 1]),
        ("vence=", [3]),
        ("far", []),
        ("*", [0, 1, 2, 3]),
    ],
)
def test_conditions_choose_rows(conditions, expected):
    rows = [row for row in rows_in(FACTURAS) if row.header]
    assert [rows.index(row) for row in matching_rows(rows, conditions)] == expected


@pytest.mark.parametrize(("conditions", "said"), [("zona=sur", "Columns: Cliente, Estado"), ("vence>pronto", "date")])
def test_a_condition_that_cannot_be_tested_is_refused(conditions, said):
    with pytest.raises(InvalidInput, match=said):
        matching_rows(list(rows_in(FACTURAS)), conditions)


def test_a_search_says_how_many_rows_it_left_out_and_the_call_that_it_names_gets_them(tools):
    found = tools["knowledge_search"](query="All overdue invoices of Cotopaxi", threshold=0.1)
    shown, rows = re.search(r'Only (\d+) of the 30 .*rows="(.*)"\)', found).groups()
    assert int(shown) == found.count("Cotopaxi | Status: overdue")
    read = tools["read_document"](document="billing/invoices.csv", rows=rows)
    assert re.findall(r"F-(\d+)", read) == [str(number) for number in range(12, 361, 12)]
    assert "Rows that match: 30 of 360." in read


def test_the_pages_of_a_table_have_each_row_once(tools):
    numbers, offset = [], ["0"]
    while offset:
        read = tools["read_document"](document="invoices.csv", rows="Status!=paid", offset=offset[0])
        numbers += map(int, re.findall(r"F-(\d+)", read))
        offset = re.findall(r"offset=(\d+)", read)
    assert numbers == [number for number in range(1, 361) if number % 4 != 1]


def test_documents_are_listed_and_filtered_by_metadata(tools):
    search = tools["knowledge_search"]
    assert search(query="*").startswith("Documents: 7.")
    signed = search(query="*", bases=["leases"], where={"Status": "Signed"}, offset=1)
    assert signed.startswith("Documents: 3.")
    assert re.findall(r"leases/(\d+)", signed) == ["002", "004"]
    drafts = search(query="lease of flat", where="status=draft", threshold=0.1)
    assert set(re.findall(r"leases/(\d+)", drafts)) == {"001", "003", "005"}
    assert "status: signed, draft" in search(query="lease of flat", where="state=final")
    assert search(query="*", where="signed").is_error
