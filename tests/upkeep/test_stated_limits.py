import re
from pathlib import Path

import pytest

from legajo.agent import conversation
from legajo.config import ServerSettings
from legajo.core import access
from legajo.documents import sync
from legajo.documents.convert import converted
from legajo.importing import folders, sheets
from legajo.memory import intake, notes
from legajo.operations import gate, operation, search
from legajo.server import api
from legajo.server.pages import routing
from legajo.storage import database
from legajo.tasks import outcomes
from legajo.upkeep import restoring

PAGE = Path(__file__).parents[2] / "docs/limits.md"
IN_THE_CODE = {
    "a file,": converted.MAX_FILE_BYTES >> 20,
    "a document's text": converted.MAX_CHARACTERS,
    "pages or slides": converted.MAX_PAGES,
    "table cells": converted.MAX_CELLS,
    "parts of an Office file": converted.MAX_ARCHIVE_ENTRIES,
    "those parts once expanded": converted.MAX_EXPANDED_BYTES >> 20,
    "markup": converted.MAX_PART_BYTES >> 20,
    "levels of XML": converted.MAX_NESTING,
    "the id of a text": sync.MAX_ID_CHARS,
    "a text in a record": intake.MAX_RECORD_CHARS,
    "steps, options": intake.MAX_LIST_ITEMS,
    "levels of `data`": operation.MAX_NESTING,
    "a note": notes.MAX_NOTE_CHARS,
    "a department": access.MAX_NAME_CHARS,
    "a query": search.MAX_QUERY_CHARS,
    "attempts at a task": outcomes.MAX_ATTEMPTS,
    "an output given to": gate.MAX_OUTPUT_CHARS,
    "a question": conversation.MAX_QUESTION_CHARS,
    "rows of an imported table": sheets.MAX_ROWS,
    "files of an imported folder": folders.MAX_FILES,
    "an imported file": folders.MAX_BYTES >> 20,
    "a line of an export": restoring.MAX_LINE_BYTES,
    "a request's body": ServerSettings().max_body_mb,
    "requests a minute": ServerSettings().requests_per_minute,
    "items in a page": operation.MAX_PAGE,
    "an `Idempotency-Key`": api.MAX_KEY_CHARS,
    "files in one upload": routing.MAX_FILES,
    "a field of a dashboard form": routing.MAX_FIELD_BYTES >> 20,
    "seconds that a writer waits": database.WRITE_WAIT_SECONDS,
}


@pytest.mark.parametrize("what", IN_THE_CODE)
def test_the_manual_states_the_limit_that_the_code_has(what):
    stated = re.findall(rf"^\| {re.escape(what)}[^|]*\| ([\d,]+) \|", PAGE.read_text("utf-8"), re.MULTILINE)
    assert stated == [f"{IN_THE_CODE[what]:,}"]
