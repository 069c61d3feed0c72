"""Several processes and threads on one workspace."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

WRITER = """
import sys
from legajo import Workspace

with Workspace(sys.argv[1]) as ws:
    print(flush=True)
    input()
    for turn in range(10):
        lesson_id = ws.memory.add_lesson("Check twice", "the same evidence")
        ws.memory.update_lesson_confidence(lesson_id, [f"case {sys.argv[2]} {turn}", "a shared case"])
        ws.memory.log_event("info", "", "retried", key=str(turn))
        ws.memory.save_playbook("alta", "", ["a"])
        ws.memory.record_playbook_outcome("alta", True)
        ws.memory.write_semantic("log", f"{sys.argv[2]} {turn}", append=True)
"""


def test_processes_that_make_and_write_a_workspace_at_once_lose_and_repeat_nothing(root, open_workspace):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, root, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda writer: writer.communicate(b"\n"), writers))
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    memory = open_workspace().memory
    assert [lesson.validations for lesson in memory.get_lessons()] == [31]
    assert len(memory.get_recent_events()) == 10
    assert [(playbook.version, playbook.successes) for playbook in memory.list_playbooks()] == [(1, 30)]
    note = memory.read_note("log")
    assert sorted(note.content.splitlines()) == [f"{name} {turn}" for name in "abc" for turn in range(10)]
    assert note.version == 30


def test_an_event_logged_in_one_process_is_in_the_next_search_of_another(legajo, found):
    assert found("walrus") == set()
    ref = legajo("event", "add", "A walrus came by").stdout.strip()
    assert found("walrus") == {ref}


def test_threads_that_append_and_read_lose_nothing(memory):
    def append(number):
        memory.write_semantic("log", str(number), append=True)
        return str(number) in memory.read_note("log").content.split()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(append, range(40)))
    assert [version.author for version in memory.note_versions("log")] == ["owner"] * 40
