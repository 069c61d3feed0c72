import random
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from legajo.errors import StorageError

TEXTS = {
    "boiler": "The boiler is serviced every autumn by the landlord.",
    "invoice": "Invoices are due thirty days after delivery.",
    "parking": "Visitors park behind the warehouse.",
}


def by_keyword(ws, word):
    return [hit.document for hit in ws.search(word, mode="keyword", rerank=False, threshold=0)]


def by_meaning(ws):
    hits = ws.search("¿Cuándo vence la factura?", mode="semantic", rerank=False, threshold=0, limit=1)
    assert hits.pending == 0
    return hits[0].document


def vector_files(root):
    return list((root / ".index").glob("*.vectors"))


def first_vectors(file, count):
    return np.fromfile(file, np.float32, count * int(file.stem.rpartition("-")[2])).reshape(count, -1)


def cut(file):
    file.write_bytes(file.read_bytes()[: len(file.read_bytes().rstrip(b"\0")) // 3])


def scramble(file):
    file.write_bytes(random.Random(0).randbytes(file.stat().st_size))


def wipe(file):
    file.write_bytes(bytes(file.stat().st_size))


DAMAGE = [cut, scramble, wipe, lambda file: file.write_bytes(b""), lambda file: file.unlink()]


@pytest.mark.folder_only
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_is_rebuilt(open_workspace, root, damage):
    with open_workspace() as ws:
        ws.add_texts("office", TEXTS, wait=False)
    damage(root / ".index/index.db")
    assert by_keyword(open_workspace(), "boiler") == ["boiler"]


@pytest.mark.folder_only
def test_an_index_that_has_lost_a_table_is_rebuilt(ws, root):
    ws.add_texts("office", TEXTS, wait=False)
    with closing(sqlite3.connect(root / ".index/index.db")) as index:
        index.execute("DROP TABLE index_postings")
    assert by_keyword(ws, "boiler") == ["boiler"]


@pytest.mark.folder_only
@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_vectors_are_made_again_under_a_live_process(ws, root, damage):
    ws.add_texts("office", TEXTS)
    assert by_meaning(ws) == "invoice"
    (file,) = vector_files(root)
    before = first_vectors(file, 3)
    damage(file)
    assert by_meaning(ws) == "invoice"
    assert first_vectors(file, 3) == pytest.approx(before, abs=0.02)


@pytest.mark.folder_only
def test_a_new_vector_does_not_hide_that_the_file_was_cut(ws, root):
    ws.add_texts("office", TEXTS)
    (file,) = vector_files(root)
    cut(file)
    ws.add_texts("office", {"keys": "The spare keys are at reception."})
    assert np.linalg.norm(first_vectors(file, 4), axis=1) == pytest.approx(1, abs=0.01)


@pytest.mark.folder_only
def test_a_new_vector_fits_in_the_file_that_is_already_mapped(ws, root):
    ws.add_texts("office", {"boiler": TEXTS["boiler"]})
    (file,) = vector_files(root)
    size = file.stat().st_size
    ws.add_texts("office", TEXTS)
    assert by_meaning(ws) == "invoice"
    assert file.stat().st_size == size


@pytest.mark.folder_only
def test_the_folder_can_be_deleted_while_it_is_searched(ws, root):
    ws.add_texts("office", TEXTS, wait=False)
    for _ in range(5):
        with ThreadPoolExecutor(3) as pool:
            searches = [pool.submit(by_keyword, ws, "boiler") for _ in range(9)]
            searches[0].result()
            (root / ".index").rename(root / ".gone")
            assert [search.result() for search in searches] == [["boiler"]] * 9
        shutil.rmtree(root / ".gone")
        assert by_keyword(ws, "boiler") == ["boiler"]


def test_a_rebuild_by_another_process_is_noticed(open_workspace):
    ws, other = open_workspace(), open_workspace()
    ws.add_texts("public", {"parking": TEXTS["parking"]}, wait=False)
    assert by_keyword(ws, "park") == ["parking"]
    # The new index reaches the same version, with another base's passage in the same slot.
    other.remove_base("public")
    other.save_base("public")
    other._services.searcher.location.delete()
    other.add_texts("private", {"boiler": TEXTS["boiler"]}, wait=False)
    assert ws.search("boiler", bases="public", mode="keyword", rerank=False, threshold=0) == []
    assert by_keyword(ws, "boiler") == ["boiler"]


def test_another_embedder_replaces_the_vectors_of_the_first(open_workspace, root, backend):
    open_workspace().add_texts("office", TEXTS)
    first = vector_files(root)
    ws = open_workspace('[embedder]\npassage_prefix = "Text: "')
    ws.sync()
    assert by_meaning(ws) == "invoice"
    if backend == "folder":
        assert len(vector_files(root)) == 1
        assert vector_files(root) != first
    else:
        with ws._services.database.read() as connection:
            graphs = "SELECT count(*) FROM pg_indexes WHERE schemaname = current_schema() AND indexname ~ 'hnsw'"
            assert connection.exec_driver_sql(graphs).scalar() == 1


@pytest.mark.folder_only
def test_damaged_records_are_not_blamed_on_the_index(open_workspace, root):
    with open_workspace() as ws:
        ws.add_texts("office", TEXTS, wait=False)
        ws.memory.log_event("visit", "", "The inspector came")
    with closing(sqlite3.connect(root / "legajo.db")) as records:
        (page,) = records.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'").fetchone()
        (size,) = records.execute("PRAGMA page_size").fetchone()
    with (root / "legajo.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    index = (root / ".index/index.db").read_bytes()
    with open_workspace() as ws, pytest.raises(StorageError, match=r"legajo\.db is damaged.*legajo restore"):
        by_keyword(ws, "inspector")
    assert (root / ".index/index.db").read_bytes() == index


@pytest.mark.folder_only
def test_after_a_purge_removed_passages_are_in_no_byte_of_the_index(ws, root):
    ws.add_texts("office", TEXTS)
    ws.add_texts("private", {"one": "Zyxqwv owes money to Plmbrt."})
    assert by_keyword(ws, "zyxqwv") == ["one"]
    (file,) = vector_files(root)
    traces = [b"zyxqwv", b"Plmbrt", first_vectors(file, 4)[-1].tobytes()]

    def left():
        return [trace for trace in traces if any(trace in file.read_bytes() for file in (root / ".index").iterdir())]

    assert left() == traces
    ws.remove_base("private")
    ws._services.searcher.location.purge()
    assert left() == []
    assert by_meaning(ws) == "invoice"
