"""What is waiting for a person. Most of its forms are those of the other pages."""

from fastapi import Response

from legajo.server.pages.routing import action, page
from legajo.server.pages.visit import Visit
from legajo.text import digest, one_line

SHOWN_OF_EACH = 10


@page("/attention")
def attention(visit: Visit) -> Response:
    ws, department, limit = visit.ws, visit.department, SHOWN_OF_EACH + 1
    bases = ws.list_bases(department=department)
    return visit.show(
        "attention.html",
        waiting=ws.memory.needs_attention(department, limit=limit),
        unreadable=[
            (base, document)
            for base in bases
            if base.failed
            for document in ws.list_documents(base.name, failed=True, limit=limit)
        ],
        unanswered=ws.list_unanswered(department, limit),
        writable_bases=[(base.name, base.name) for base in bases if visit.may("add_texts", base.department)],
        shown=SHOWN_OF_EACH,
    )


@action
def clear_flag(visit: Visit) -> Response:
    visit.ws.memory.clear_flag(visit.sent.text("target"))
    return visit.done(visit._("Marked as checked."))


@action
def dismiss_unanswered(visit: Visit) -> Response:
    visit.ws.dismiss_unanswered(visit.sent.whole("target"))
    return visit.done(visit._("Question dismissed."))


@action
def add_texts(visit: Visit) -> Response:
    """Answer a question that found nothing, with a document of its own."""
    question = one_line(visit.sent.text("question"))
    text = f"# {question}\n\n{visit.sent.text('answer')}"
    report = visit.ws.add_texts(visit.sent.text("base"), {f"answers/{digest(question)[:12]}.md": text})
    if visit.may("dismiss_unanswered"):
        visit.ws.dismiss_unanswered(visit.sent.whole("target"))
    return visit.done(visit._("The answer is in the base."), *report.warnings)
