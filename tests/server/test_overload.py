import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from legajo.models.encoder import current_load, under
from legajo.search.searcher import Searcher
from legajo.server import context


def test_a_long_queue_hurries_searches_and_a_full_one_refuses_them(ws, http, monkeypatch):
    monkeypatch.setattr(context, "REFUSED_FROM", 8)
    admitted = 9 * context._THREADS["search"]
    release, loads, search = threading.Event(), [], Searcher.search

    def held(self, query):
        loads.append(current_load.get())
        release.wait(120)
        return search(self, query)

    def find(_=None):
        return http.post("/v1/find", json={"query": "Acme"})

    monkeypatch.setattr(Searcher, "search", held)
    with ThreadPoolExecutor(admitted + 1) as pool:
        sent = [pool.submit(find) for _ in range(admitted + 1)]
        while not (answered := [each.result() for each in sent if each.done()]):
            time.sleep(0.05)
        written = http.post("/v1/log_event", json={"event_type": "call", "department": "", "description": "Acme"})
        release.set()
    (refused,) = answered
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
    assert refused.json()["error"]["type"] == "LimitExceeded"
    assert written.is_success
    assert sum(each.result().is_success for each in sent) == admitted
    assert "extreme" in loads
    assert find().is_success
    assert loads[-1] == "light"


@pytest.mark.parametrize(("load", "read", "notices"), [("light", 8, 0), ("heavy", 3, 1), ("extreme", 0, 1)])
def test_under_load_fewer_passages_are_read_and_the_result_says_so(ws, load, read, notices):
    ws.add_texts("orders", {f"{number}.md": f"Acme ordered {number} chairs." for number in range(2, 10)})
    with under(load):
        hits = ws.search("How many chairs has Acme ordered?", rerank=True, threshold=0, limit=10)
    assert len(hits) == 8
    assert sum("rerank" in hit.signals for hit in hits) == read
    assert sum("busy" in notice for notice in hits.notices) == notices


def test_under_load_a_new_event_is_found_by_keyword_and_a_correction_by_meaning(open_workspace):
    ws = open_workspace()
    ws.record_task("Quote two days of training", False, resolution="The most discount is 5%.")
    ws.memory.log_event("call", "", "Acme ordered nine chairs.")
    with under("extreme"):
        hits, brief = ws.search("Acme chairs"), ws.brief("¿Cuál es el descuento máximo?")
    assert (hits[0].text, "similarity" in hits[0].signals) == ("Acme ordered nine chairs.", False)
    assert hits.pending
    assert [item.why for item in brief.items if item.rule] == ["like the task"]
