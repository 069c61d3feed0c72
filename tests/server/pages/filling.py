"""A workspace in which every page has something to show, and each state of each thing occurs."""

from legajo.server.pages.formatting import url

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script><b id=injected>'
FILE_NAME = "<img src=x onerror=window.ran=1>"
HANDBOOK = """# Handbook

## Holidays

Each employee has twenty-three working days of holiday a year.

## Notice

A resignation needs fifteen days of written notice.

| role | days |
|:--|--:|
| manager | 30 |

## Expenses

Receipts are sent within a month. ![logo](http://127.0.0.1/logo.png) [Run](javascript:window.ran=1)
"""
LISTS = [
    *("/", "/review", "/attention", "/brief", "/rules", "/tasks", "/agents", "/chat"),
    *("/events", "/notes", "/playbooks", "/lessons", "/decisions", "/bases", "/search"),
]
ADMIN_LISTS = ["/keys", "/forget"]
WITHOUT_RECORDS = ["/", "/brief", "/search", "/chat", *ADMIN_LISTS]


def fill(ws, clock, text, department="legal"):
    """Puts `text` in every field that a person or an agent writes. Returns the address of each thing's own page."""
    memory, note = ws.memory, f"{department}/clients.md"
    failure = memory.log_event("error", department, f"A deadline was missed {text}", 8, {"detail": text})
    memory.log_event(f"meeting {text}", department, f"Met the client {text}", resolution=text)
    memory.write_semantic(note, "# Clients\n\nAcme pays late.")
    memory.write_semantic(note, f"# Clients\n\nAcme pays on time. {text}")
    memory.save_playbook(f"Onboarding {text}", text, [f"Sign the contract {text}"], department)
    (playbook,) = memory.list_playbooks(department=department)
    lesson = memory.add_lesson(f"Clients read only the first page {text}", text, department)
    memory.add_lesson(f"Ring before noon {text}", [], department, reviewed=False)
    clock.advance(days=35)
    memory.update_lesson_confidence(lesson, f"Again {text}", f"Not always {text}")
    decision = memory.log_decision(
        text, [text], f"Bill monthly {text}", text, expected_outcome=text, review_date="2026-06-02",
        lessons=[lesson], department=department,
    )  # fmt: skip
    ws.add_texts(department, {f"{FILE_NAME}.md": f"{HANDBOOK}\n{text}"}, department=department, description=text)
    ws.upload(department, f"{FILE_NAME}.pdf", b"This is no PDF.")
    for attempt in range(6):
        task = ws.start_task(f"Onboarding of client {attempt} {text}", department=department)
        if attempt == 5:
            ws.submit_attempt(task.id, f"Done, as [4] says. {text}", sources={})
        ws.finish_task(task.id, False, f"Check their passport {text}", playbook=playbook.ref)
    ws.record_task(f"Reply to Acme {text}", True, department=department, cost=0.02)
    unreviewed = ws.start_task(f"Write to Globex {text}", department=department, about=f"Globex {text}"[:200])
    ws.finish_task(unreviewed.id, True, f"Noted {text}", output=f"Dear all {text}", reviewed=False)
    ws.save_agent(department, {"persona": text, "department": department, "bases": [department]})
    ws.record_unanswered(f"Parking {text}", agent=department)
    memory.consolidate()
    return [
        f"/events/{failure}",
        f"/lessons/{lesson}",
        f"/decisions/{decision}",
        f"/tasks/{task.id}",
        "/instructions/1",
        url("/review", done=task.id),
        url("/brief", task="Onboarding of a client", department=department),
        url("/notes/show", ref=note),
        url("/notes/history", ref=note),
        url("/playbooks/show", ref=playbook.ref),
        url("/bases/show", name=department),
        url("/documents/show", ref=f"document:{department}/{FILE_NAME}.md"),
        url("/agents/show", name=department),
    ]
