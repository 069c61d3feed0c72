"""A base agrees with the files that it follows."""

import os
import shutil
import unicodedata

import pytest

from legajo import Caller
from legajo.core.access import Scope
from legajo.documents import catalogue
from legajo.errors import Conflict, Forbidden, InvalidInput, NotFound


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"a.md": "walrus"})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def found(ws, query, **options):
    hits = ws.search(query, mode="keyword", rerank=False, graph=False, threshold=0, limit=50, **options)
    return {hit.document if hit.base else hit.ref for hit in hits}


def paths(ws):
    return {document.path for document in ws.list_documents()}


def test_similar_names_are_separate_documents(ws, tmp_path):
    files = {"a/README.md": "walrus", "b/README.md": "otter", "Año.md": "heron", "ano.md": "lynx"}
    ws.add("docs", write(tmp_path / "docs", files))
    assert {name: found(ws, word) for name, word in files.items()} == {name: {name} for name in files}


@pytest.mark.parametrize("together", [True, False])
def test_a_later_folder_that_would_collide_gets_its_name_as_a_prefix(ws, docs, tmp_path, together):
    later = write(tmp_path / "later", {"a.md": "otter", "b.md": "heron"})
    if not together:
        ws.add("docs", docs)
    ws.add("docs", docs, later)
    assert paths(ws) == {"a.md", "later/a.md", "later/b.md"}
    write(later, {"c.md": "lynx"})
    assert (found(ws, "walrus"), found(ws, "otter"), found(ws, "lynx")) == ({"a.md"}, {"later/a.md"}, {"later/c.md"})


def test_a_collision_that_comes_later_replaces_nothing(ws, docs, tmp_path):
    ws.add("docs", docs, later := write(tmp_path / "later", {"b.md": "heron"}))
    write(later, {"a.md": "otter"})
    assert (found(ws, "walrus"), found(ws, "otter")) == ({"a.md"}, {"later/a.md"})


def test_a_file_is_indexed_once_however_it_is_added(ws, docs):
    write(docs, {"sub/b.md": "otter"})
    for path in (docs / "sub", docs, docs / "a.md", docs / "sub" / ".."):
        ws.add("docs", path)
    assert paths(ws) == {"a.md", "sub/b.md"}


def test_search_agrees_with_the_disk(ws, docs):
    ws.add("docs", docs)
    (docs / "a.md").rename(docs / "b.md")
    assert ws.sync().renamed == ["document:docs/b.md"]
    assert found(ws, "walrus") == {"b.md"}
    write(docs, {"draft.tmp": "otter"}).joinpath("draft.tmp").replace(docs / "b.md")
    assert (found(ws, "walrus"), found(ws, "otter")) == (set(), {"b.md"})
    write(docs, {"b.md": ""})
    assert found(ws, "otter") == set()
    write(docs, {"b.md": "heron"})
    assert found(ws, "heron") == {"b.md"}
    assert [change.action for change in ws.memory.history("document:docs/b.md")][:2] == ["created", "renamed"]
    (docs / "b.md").unlink()
    assert (found(ws, "heron"), paths(ws)) == (set(), set())


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(ws, docs):
    before = (docs / "a.md").stat()
    ws.add("docs", docs)
    write(docs, {"a.md": "badger"})
    os.utime(docs / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found(ws, "badger") == {"a.md"}


def test_files_are_never_changed_and_a_touched_one_is_not_read_into_the_index_again(ws, docs):
    content = "---\r\ntitle: Compañía\r\n---\r\nwalrus y niño".encode("cp1252")
    (docs / "a.md").write_bytes(content)
    ws.add("docs", docs)
    os.utime(docs / "a.md")
    report = ws.sync()
    assert (report.unchanged, report.updated) == (["document:docs/a.md"], [])
    assert [file.read_bytes() for file in docs.iterdir()] == [content]


def test_a_folder_that_is_missing_for_now_keeps_its_index(ws, docs, tmp_path):
    ws.add("docs", docs)
    docs.rename(tmp_path / "away")
    (warning,) = ws.sync().warnings
    assert warning.startswith(f'"{docs.name}", of the base docs, cannot be reached. Its index is kept.')
    assert found(ws, "walrus") == {"a.md"}
    (tmp_path / "away").rename(docs)
    assert str(ws.sync()) == "1 unchanged"


def test_loops_links_out_and_tools_files_are_skipped(ws, docs, tmp_path):
    outside = write(tmp_path / "outside", {"x.md": "private"})
    write(docs, {".git/x.md": "x", "~$draft.docx": "x", "node_modules/x.md": "x", "photo.heic": "x"})
    for name, target in {"loop": docs, "self.md": "self.md", "out": outside, "out.md": outside / "x.md"}.items():
        (docs / name).symlink_to(target)
    os.mkfifo(docs / "pipe.md")
    report = ws.add("docs", docs)
    assert (report.added, report.failed, report.skipped) == (["document:docs/a.md"], [], ["photo.heic"])


def test_a_hidden_folder_is_read_when_it_is_named(ws, docs):
    write(docs, {".github/b.md": "otter"})
    ws.add("docs", docs, docs / ".github")
    ws.add("docs", docs)
    assert paths(ws) == {"a.md", "b.md"}


def test_a_name_copied_from_a_mac_is_composed(ws, tmp_path):
    ws.add("docs", write(tmp_path / "docs", {unicodedata.normalize("NFD", "año.md"): "otter"}))
    assert paths(ws) == {"año.md"}


def test_a_file_that_cannot_be_read_is_named_until_it_is_mended(ws, docs):
    write(docs, {"broken.pdf": "not a PDF"})
    for report in (ws.add("docs", docs), ws.sync()):
        assert [failure.document for failure in report.failed] == ["broken.pdf"]
        assert "Could not read docs/broken.pdf" in str(report)
    assert found(ws, "walrus") == {"a.md"}
    (docs / "broken.pdf").unlink()
    assert ws.sync().failed == []


@pytest.mark.parametrize("separator", ["\n", " "])
def test_a_fact_at_the_end_of_a_huge_file_is_found(ws, docs, separator):
    ws.add("docs", docs)
    filler = separator.join(f"Clause {number} says nothing new about the matter." for number in range(45_000))
    write(docs, {"huge.txt": f"{filler}{separator}The otter pays."})
    assert len(filler) > 2_000_000
    (hit,) = ws.search("otter", mode="keyword", rerank=False, threshold=0)
    assert hit.text.endswith("The otter pays.")


@pytest.mark.folder_only
def test_adding_the_workspace_itself_does_not_open_a_departments_notes_to_all(ws, root):
    ws.memory.write_semantic("legal/a", "walrus")
    report = ws.add("docs", write(root, {"guide.md": "otter"}))
    assert (report.added, report.skipped) == (["document:docs/guide.md"], [])
    assert found(ws, "walrus", department="ventas") == set()


@pytest.mark.folder_only
def test_a_workspace_moves_with_the_files_inside_it(ws, root, tmp_path):
    ws.add("docs", write(root / "docs", {"a.md": "walrus"}))
    ws.close()
    with type(ws)(shutil.move(root, tmp_path / "moved")) as moved:
        write(moved.path / "docs", {"b.md": "a young walrus"})
        assert found(moved, "walrus") == {"a.md", "b.md"}


@pytest.mark.parametrize("name", ["missing", "a\x00b"])
def test_a_wrong_path_adds_nothing(ws, docs, name):
    with pytest.raises(InvalidInput, match="Check the path"):
        ws.add("docs", docs, f"{docs}/{name}")
    assert ws.list_bases() == []


def test_added_texts_are_replaced_by_id(ws):
    ws.add_texts("faq", {"1": "walrus", "2": "otter"}, wait=False)
    report = ws.add_texts("FAQ", {"1": "heron", "2": "otter", "3": "lynx"}, wait=False)
    assert [report.updated, report.unchanged, report.added] == [[f"document:faq/{name}"] for name in "123"]
    assert (found(ws, "walrus"), found(ws, "heron")) == (set(), {"1"})
    with pytest.raises(InvalidInput, match="id needs 1 to 500"):
        ws.add_texts("faq", {" ": "a"})


def test_a_text_cannot_take_a_followed_files_place(ws, docs):
    ws.add("docs", docs)
    with pytest.raises(Conflict, match="Edit that file"):
        ws.add_texts("docs", {"a.md": "otter"})


def test_an_upload_that_cannot_be_read_does_not_replace_one_that_could(ws):
    ws.upload("docs", "a.md", b"walrus", wait=False)
    assert ws.upload("docs", "a.md", b"\x81\x8d\x8f\x90\x9d" * 99, wait=False).failed
    assert found(ws, "walrus") == {"a.md"}


def test_removing_a_base_leaves_its_files(ws, docs):
    ws.add("docs", docs)
    ws.remove_base("docs")
    assert (ws.list_bases(), found(ws, "walrus"), (docs / "a.md").read_text()) == ([], set(), "walrus")


def test_a_base_belongs_to_its_department(ws, docs):
    ws.add_texts("cases", {"1": "walrus"}, department="legal", wait=False)
    sales = ws.acting_as(Caller("someone", "agent", ("ventas",)))
    assert (found(sales, "walrus"), sales.list_bases(), sales.list_documents()) == (set(), [], [])
    with pytest.raises(NotFound):
        sales.memory.history("document:cases/1")
    with pytest.raises(Forbidden):
        sales.add_texts("cases", {"1": "otter"})
    with pytest.raises(Forbidden, match="role admin"):
        sales.add("docs", docs)


def test_a_file_that_is_written_over_a_forgotten_document_is_indexed_without_it(ws, docs):
    ws.add("docs", write(docs, {"b.md": "otter"}))
    with ws._writing() as tx:
        catalogue.forget(tx, [catalogue.listed(tx.connection, Scope())[0].id])
    write(docs, {"b.md": "walrus"})
    assert (found(ws, "walrus"), found(ws, "otter"), paths(ws)) == ({"b.md"}, set(), {"b.md"})


def test_only_an_admin_of_everything_is_told_where_a_missing_model_should_be(open_workspace, root):
    ws = open_workspace(f"[embedder]\nmodel = '{root / 'gone'}'")
    assert str(root / "gone") in ws.add_texts("docs", {"a": "walrus"}).warnings[0]
    (warning,) = ws.acting_as(Caller("bot", "agent")).add_texts("docs", {"b": "narwhal"}).warnings
    assert "keyword search only" in warning
    assert str(root) not in warning
