import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, select

from legajo.search.index import postings
from legajo.storage.tables import bases, changes, events, history
from legajo.storage.transaction import get_fact, set_fact


def test_many_can_create_and_search_one_workspace_at_once(open_workspace):
    def first_use(number):
        ws = open_workspace()
        logged = ws.memory.log_event("step", "", f"marker{number}")
        return ws.search(f"marker{number}", mode="keyword", rerank=False, threshold=0)[0].ref == f"event:{logged}"

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(first_use, range(6)))


def test_more_writers_than_connections_take_turns(ws):
    database = ws._services.database

    def count(_):
        with database.write() as connection, database.read() as another:
            set_fact(connection, "count", (get_fact(another, "count") or 0) + 1)

    with ThreadPoolExecutor(80) as pool:
        list(pool.map(count, range(80)))
    with database.read() as connection:
        assert get_fact(connection, "count") == 80


def test_a_snapshot_does_not_see_later_writes(ws):
    database = ws._services.database
    with database.snapshot() as snapshot:
        assert get_fact(snapshot, "later") is None
        with database.write() as connection:
            set_fact(connection, "later", 1)
        assert get_fact(snapshot, "later") is None
    database.scrub()
    with database.read() as connection:
        assert get_fact(connection, "later") == 1


def test_a_failed_write_leaves_nothing(ws):
    def fail():
        with ws._services.database.write() as connection:
            set_fact(connection, "half", 1)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with ws._services.database.read() as connection:
        assert get_fact(connection, "half") is None


def test_records_created_together_each_have_their_history_and_change(ws):
    with ws._writing() as tx:
        ids = tx.create_many("base", bases, [{"name": name, "department": "", "description": ""} for name in "cab"])
        names = dict(tx.connection.execute(select(bases.c.id, bases.c.name)).all())
        assert [names[base_id] for base_id in ids] == ["c", "a", "b"]
        assert {row.item_id: row.after["name"] for row in tx.connection.execute(select(history))} == names
        assert set(tx.connection.scalars(select(changes.c.item_id))) == set(ids)


def test_postings_take_any_term_and_any_count(ws):
    index = ws._services.searcher.location.use(lambda index: index)
    index.catch_up()
    long = random.Random(0).randbytes(4000).hex()
    with index.database.write() as connection:
        for slot in (0, 200, 9000):
            postings.update(connection, {}, {slot: Counter({long: 1, "often": 70_000})})
        postings.update(connection, {200: [long]}, {})
        found = postings.read(connection, [long, "often"], 9001)
    assert sorted(found[long][0]) == [0, 9000]
    assert sorted(zip(*found["often"], strict=True)) == [(0, 65535), (200, 65535), (9000, 65535)]


@pytest.mark.folder_only
def test_the_newest_events_of_a_department_are_found_without_reading_its_others(ws):
    database, steps = ws._services.database, Counter()

    @event.listens_for(database.engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.update(["taken"]), 100)

    def steps_after_adding(count):
        row = {"event_type": "step", "department": "legal", "description": "", "significance": 5, "data": {}}
        with ws._writing() as tx:
            tx.create_many("event", events, [row | {"at": tx.now, "failure": False}] * count)
        steps.clear()
        assert len(ws.memory.get_recent_events(department="legal")) == 20
        return steps["taken"]

    few = steps_after_adding(100)
    assert steps_after_adding(2000) < 2 * few
