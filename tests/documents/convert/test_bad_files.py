import contextlib
import socket
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from legajo.documents.convert import MAX_FILE_BYTES, SUFFIXES, convert, office_parts
from legajo.errors import LimitExceeded, UnreadableDocument
from tests.documents.convert.files import column, docx, paragraph, pdf, sheet, zipped
from tests.documents.convert.more_files import INVOICE, mail, mbox, msg, sample

SAMPLES = {
    "a.pdf": pdf([column(["Artículo 1.", "Uno.", "Artículo 2.", "Dos."])], [("Uno", 0)]),
    "a.docx": docx(paragraph("Uno", "Heading1")),
    "a.xlsx": sheet([["a", "b"], [1, 2]]),
    "a.html": b"<h1>Uno</h1><table><tr><th>a<th>b<tr><td colspan=2>1</table>",
    "a.csv": b'a,b\n1,"2"\n',
    "a.md": b"---\na: b\n---\n# Uno\n|a|b|\n|-|-|\n|1|2|\n",
    "a.eml": bytes(mail(html="<p>Uno", attached={"a.md": b"# Dos"})),
    "a.mbox": mbox(mail(), mail()),
    "a.msg": msg(),
    "a.xml": INVOICE.encode(),
    "a.json": b'{"a": [{"b": 1}, {"b": "dos"}]}',
    "a.zip": zipped({"a.md": "# Uno", "b.md": "# Dos"}),
    **{name: sample(name) for name in ("lease.doc", "lease.rtf", "lease.odt", "deck.ppt", "deck.odp")},
}


@pytest.mark.parametrize("suffix", sorted(SUFFIXES))
def test_an_empty_file_has_no_text(suffix):
    assert convert(f"a{suffix}", b"").text == ""


@pytest.mark.parametrize(
    "suffix",
    [
        ".pdf",
        ".docx",
        ".xlsx",
        ".xls",
        ".ods",
        ".pptx",
        ".epub",
        ".doc",
        ".ppt",
        ".rtf",
        ".odt",
        ".msg",
        ".eml",
        ".xml",
    ],
)
@pytest.mark.parametrize("content", [b"not what it says", SAMPLES["a.docx"][:200], zipped({"a": "b"})])
def test_a_damaged_file_is_reported(suffix, content):
    with pytest.raises(UnreadableDocument, match="damaged"):
        convert(f"a{suffix}", content)


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".html"])
def test_a_binary_file_under_a_text_name_is_reported(suffix):
    with pytest.raises(UnreadableDocument, match="not text"):
        convert(f"a{suffix}", SAMPLES["a.xlsx"])


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".pptx"])
def test_an_office_password_is_reported(suffix):
    with pytest.raises(UnreadableDocument, match="password"):
        convert(f"a{suffix}", office_parts.COMPOUND_FILE + bytes(508) + "EncryptedPackage".encode("utf-16-le"))


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(UnreadableDocument, match=r"\.docx"):
        convert("a.pages", b"x")


def test_size_limits(monkeypatch):
    with pytest.raises(LimitExceeded, match="200 MB"):
        convert("a.txt", bytes(MAX_FILE_BYTES + 1))
    with pytest.raises(LimitExceeded, match="20,000 parts"):
        convert("a.epub", zipped({str(number): "" for number in range(20_001)}))
    monkeypatch.setattr(office_parts, "MAX_EXPANDED_BYTES", 10_000)
    with pytest.raises(LimitExceeded, match="once expanded"):
        convert("a.docx", docx(paragraph("x" * 10_000)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", b"<div>" * 300 + b"x"),
        ("a.html", b"<div>" * 9000),
        ("a.docx", docx("<w:sdt>" * 300 + "</w:sdt>" * 300)),
        ("a.xml", b"<a>" * 300 + b"</a>" * 300),
        ("a.json", b"[" * 300 + b"]" * 300),
    ],
    ids=["html", "very deep html", "docx", "xml", "json"],
)
def test_nesting_limit(name, content):
    with pytest.raises(LimitExceeded, match="256 levels"):
        convert(name, content)


def test_xml_entities_are_not_expanded(tmp_path):
    (tmp_path / "private").write_text("outside")
    prolog = f'<!DOCTYPE d [<!ENTITY a "inside"><!ENTITY b SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    assert convert("a.docx", docx(paragraph("Text &a; &b;"), prolog)).text == "Text\n"


def test_no_reader_opens_a_connection(monkeypatch):
    """Python's connections are recorded. Those of compiled code would show at the port that the files link to."""
    attempts = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        prolog = f'<!DOCTYPE a SYSTEM "{url}" [<!ENTITY b SYSTEM "{url}">]>'
        page = f'<link rel="stylesheet" href="{url}"><img src="{url}"><iframe src="{url}"></iframe><p>Uno'
        linking = {
            "b.xml": f"{prolog}<a>Uno &b;</a>".encode(),
            "b.docx": docx(paragraph("Uno &b;"), prolog),
            "b.html": page.encode(),
            "b.eml": bytes(mail(html=page)),
            "b.rtf": rf'{{\rtf1 Uno{{\field{{\*\fldinst INCLUDEPICTURE "{url}"}}{{\fldrslt}}}}}}'.encode(),
        }
        monkeypatch.setattr(socket.socket, "connect", lambda *given: attempts.append(given))
        monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **_: attempts.append(given))
        assert all(convert(name, content).text for name, content in (SAMPLES | linking).items())
        assert attempts == []
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.binary(max_size=8))
def test_a_corrupted_file_converts_soundly_or_is_refused(name, where, patch):
    content = SAMPLES[name]
    at = int(where * len(content))
    with contextlib.suppress(UnreadableDocument, LimitExceeded):
        converted = convert(name, content[:at] + patch + content[at + len(patch) :])
        offsets = [offset for heading in converted.headings for offset in (heading.start, heading.end)]
        assert offsets == sorted(offsets)
        assert max(offsets + converted.pages, default=0) <= len(converted.text)
        assert unicodedata.is_normalized("NFC", converted.text)
        assert not {"\x00", "\r"} & set(converted.text)
