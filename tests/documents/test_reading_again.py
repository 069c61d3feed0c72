"""Files are read again when what reads them changes, and one that cannot be read becomes an event."""

import os
from dataclasses import replace

import pytest
from sqlalchemy import select

from legajo import Caller
from legajo.documents import convert, sync
from legajo.storage.tables import documents
from tests.documents.convert.files import docx, paragraph, zipped
from tests.documents.convert.more_files import mail

GOOD = docx(paragraph("walrus"))


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


def found(ws, query, **options):
    hits = ws.search(query, mode="keyword", rerank=False, graph=False, threshold=0, layers=["documents"], **options)
    return {hit.document for hit in hits}


def actions(ws, path):
    return [change.action for change in ws.memory.history(f"document:docs/{path}")]


def events(ws, **options):
    return ws.memory.get_recent_events(min_significance=8, **options)


def as_first_stored(ws):
    """The first release did not record what read a document."""
    with ws._writing() as tx:
        for row in tx.connection.execute(select(documents)).all():
            own = documents.update().where(documents.c.id == row.id)
            tx.connection.execute(own.values(signature=sync.file_signature(row)))


def test_files_and_uploads_are_read_again_once_and_keep_their_history(ws, docs, monkeypatch):
    for name in ("a.docx", "b.docx"):
        (docs / name).write_bytes(docx(paragraph(f"walrus {name}")))
    with monkeypatch.context() as earlier:
        earlier.setattr(convert, "convert", lambda *_: convert.convert_text("garbled"))
        ws.add("docs", docs)
        ws.upload("docs", "c.docx", GOOD)
    ws.add_texts("docs", {"note": "otter"})
    as_first_stored(ws)
    (docs / "b.docx").rename(docs / "moved.docx")
    assert str(ws.sync()) == "3 updated"
    assert (found(ws, "walrus"), found(ws, "garbled")) == ({"a.docx", "moved.docx", "c.docx"}, set())
    assert found(ws, "otter") == {"note"}
    os.utime(docs / "a.docx")
    assert ws.sync().updated == ws.sync().updated == []
    assert actions(ws, "a.docx") == actions(ws, "c.docx") == ["created", "reread"]
    assert actions(ws, "moved.docx") == ["created", "renamed"]
    monkeypatch.setattr(convert, "EDITION", convert.EDITION + 1)
    assert len(ws.sync().updated) == 3


def test_a_text_that_is_added_again_is_read_by_the_new_converter(ws):
    ws.add_texts("docs", {"note": "otter"})
    as_first_stored(ws)
    assert [str(ws.add_texts("docs", {"note": "otter"})) for _ in range(2)] == ["1 updated", "1 unchanged"]


def test_a_document_is_kept_by_a_process_that_lacks_its_converter(ws, docs, monkeypatch):
    (docs / "a.docx").write_bytes(GOOD)
    ws.add("docs", docs)
    ws.upload("docs", "b.docx", GOOD)
    as_first_stored(ws)
    monkeypatch.delitem(convert._READERS, ".docx")
    assert str(ws.sync()) == "1 unchanged"
    assert ["walrus" in ws.read(name).text for name in ("a.docx", "b.docx")] == [True, True]


def test_a_file_that_cannot_be_read_is_one_event_until_it_is_read(ws, docs):
    (docs / "a.docx").write_bytes(b"broken")
    ws.add("docs", docs, department="legal")
    (docs / "a.docx").write_bytes(b"still broken")
    ws.sync()
    (docs / "a.docx").rename(docs / "b.docx")
    ws.sync()
    (event,) = events(ws, unresolved=True)
    assert (event.department, event.links) == ("legal", ["document:docs/b.docx"])
    assert event.description.startswith("docs/b.docx could not be read")
    assert "damaged" in event.description
    (docs / "b.docx").write_bytes(GOOD)
    ws.sync()
    assert [(each.id, each.resolution) for each in events(ws)] == [(event.id, "docs/b.docx has been read.")]
    (docs / "b.docx").write_bytes(b"broken again")
    ws.sync()
    assert [(each.id, each.resolution) for each in events(ws)] == [(event.id, None)]


def test_an_event_that_a_person_resolved_stays_resolved(ws):
    ws.upload("docs", "a.docx", b"broken")
    ws.memory.resolve_event(events(ws)[0].id, "We have it on paper.")
    for content in (b"still broken", GOOD):
        ws.upload("docs", "a.docx", content)
        assert [event.resolution for event in events(ws)] == ["We have it on paper."]


def test_the_event_follows_its_base_to_another_department(ws):
    ws.upload("docs", "despido.docx", b"broken")
    sales = ws.acting_as(Caller("someone", "agent", ("ventas",)))
    assert len(events(sales)) == 1
    ws.save_base("docs", department="legal")
    assert (events(sales), len(events(ws))) == ([], 1)


@pytest.mark.parametrize("how", ["deleted", "forgotten", "base removed"])
def test_the_event_goes_with_its_document(ws, docs, how):
    (docs / "despido.docx").write_bytes(b"broken")
    ws.add("docs", docs)
    assert len(events(ws)) == 1
    if how == "deleted":
        (docs / "despido.docx").unlink()
    elif how == "forgotten":
        ws.forget("document:docs/despido.docx")
    else:
        ws.remove_base("docs")
    ws.sync()
    assert events(ws) == ws.search("despido", mode="keyword", rerank=False, threshold=0) == []


def test_mail_is_found_by_its_attachment_and_date_and_a_bad_attachment_is_a_warning(ws, docs):
    (docs / "a.eml").write_bytes(bytes(mail(attached={"b.docx": GOOD, "c.docx": b"broken"})))
    (warning,) = ws.add("docs", docs).warnings
    assert warning.startswith("Not all of document:docs/a.eml was read. c.docx: The file is damaged")
    assert (found(ws, "walrus", until="2026-03-04"), found(ws, "walrus", until="2026-03-02")) == ({"a.eml"}, set())


def test_a_programs_file_is_skipped_in_a_folder_and_read_when_it_is_named(ws, docs):
    (docs / "package-lock.json").write_text('{"name": "walrus"}')
    assert ws.add("docs", docs).skipped == ["package-lock.json"]
    assert ws.add("other", docs / "package-lock.json").added == ["document:other/package-lock.json"]


def test_a_backup_in_a_followed_folder_does_not_open_a_departments_notes_to_all(ws, docs):
    ws.memory.write_semantic("legal/a", "walrus")
    ws.backup(docs / "copy.zip")
    (docs / "export.zip").write_bytes(zipped({"x/manifest.json": '{"legajo": "export"}', "x/notes/a.md": "walrus"}))
    assert len(ws.add("docs", docs).warnings) == 2
    assert found(ws, "walrus") == set()


def test_ocr_reads_a_file_once_it_is_installed_and_never_twice(ws, docs, monkeypatch):
    (docs / "a.pdf").write_bytes(b"scan")
    monkeypatch.setattr(sync, "has_ocr", lambda: False)
    assert ws.add("docs", docs).failed
    calls = []

    def recognise(name, _):
        calls.append(name)
        return replace(convert.convert_text("walrus"), metadata={"ocr": "page 1"}, first_line=None)

    monkeypatch.setattr(sync, "convert", recognise)
    assert (len(ws.sync().failed), calls) == (1, [])
    monkeypatch.setattr(sync, "has_ocr", lambda: True)
    (docs / "copy.pdf").write_bytes(b"scan")
    ws.sync()
    ws.upload("other", "b.pdf", b"scan")
    as_first_stored(ws)
    ws.sync()
    assert ["walrus" in ws.read(name).text for name in ("a.pdf", "copy.pdf", "b.pdf")] == [True] * 3
    assert calls == ["a.pdf"]
    assert events(ws, unresolved=True) == []
