"""Instructions: the separate things that a correction tells an agent to do."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from sqlalchemy import ColumnElement, Connection, select

from legajo import lang
from legajo.core.access import Scope
from legajo.core.records import ref_of
from legajo.core.text import fold, one_line, shorten
from legajo.lang import is_abbreviation, sentences
from legajo.memory.common import MemoryRecord
from legajo.storage.tables import instructions
from legajo.storage.transaction import within

MAX_INSTRUCTIONS = 100
MAX_CHARS = 1200
_LEAST_WORDS = 3
_LEAST_WORDS_OF_A_CLAUSE = 5
_MOST_WORDS_OF_A_LABEL = 6
_MOST_WORDS_OF_AN_EXCLAMATION = 4
_MOST_WORDS_OF_AN_AFTERTHOUGHT = 4
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+")
_CLAUSE_END = re.compile(r"[;；]\s*")
_WRAPPED_LINE = re.compile(r"(?<=[\w,]) *\n(?=[a-záéíóúñ])")
_WRAPPED_FROM = 60
# People often type no capital after a stop.
_UNCAPITALISED = re.compile(r"(?:(?<=\w\w\.)|(?<=[\d%]\.)) +(?=[a-záéíóúñ])")


class Instruction(MemoryRecord):
    task: str
    """The ref of the task that was corrected."""
    text: str
    """The words of whoever gave the correction."""
    wording: str | None
    """The same, as the language model put it to make sense alone."""
    about: str | None
    reviewed: bool
    """It came from someone other than the agent that did the work."""
    lesson: str | None
    """The ref of the lesson that it became or repeats."""
    at: datetime


def given_by(resolution: str, output: str | None, *, solved: bool) -> list[str]:
    """Return the instructions that a task's resolution gives. `solved` says that it is how a ticket was solved.

    An answer, such as a ticket's or the right category, is shown with its task. It gives only the rules it states.
    """
    found = split(resolution)
    is_answer = solved or (len(found) == 1 and _is_the_right_answer(found[0], output))
    return [text for text in found if not is_answer or is_stated_as_rule(text)]


@lru_cache(4096)
def leans_on_its_task(text: str) -> bool:
    """Return whether an instruction makes little sense away from its task: "That one was for billing"."""
    opens_with_a_pronoun = lang.pattern("dependent").match(fold(text).replace("’", "'"))
    return bool(opens_with_a_pronoun) and not (is_stated_as_rule(text) or is_about_its_client(text))


def _is_the_right_answer(text: str, output: str | None) -> bool:
    if count_words(text) < _LEAST_WORDS:
        return not lang.has("negation", text)
    picks_a_label = output is not None and count_words(output) <= _MOST_WORDS_OF_A_LABEL
    return picks_a_label and not any(map(str.isdigit, text)) and (leans_on_its_task(text) or lang.has("answer", text))


def split(correction: str) -> list[str]:
    """Return the instructions in a correction, each in its own words.

    A sentence that leans on the one before ("Otherwise they reject it") stays with it, and so does a scrap.
    """
    found: list[str] = []
    waiting = ""
    for piece in _pieces(correction):
        opening = fold(piece).replace("’", "'").lstrip("¡¿(")
        joining = lang.pattern("joining").match(opening)
        if waiting and joining and count_words(waiting) >= _LEAST_WORDS:
            found, waiting = [*found, waiting], ""
        if waiting:
            piece, waiting = f"{waiting} {piece}", ""
        elif found and not joining and _leans_on_the_last(piece, opening, found[-1]):
            found[-1] += f" {piece}"
            continue
        elif joining and found and count_words(rest := piece[joining.end() :].lstrip(" ,:")) >= _LEAST_WORDS:
            piece = rest[0].upper() + rest[1:]
        if piece.endswith(("?", ":")) or (not found and _is_exclamation(piece)):
            waiting = piece
        else:
            found.append(piece)
    found += [waiting] if waiting else []
    kept = [*found[: MAX_INSTRUCTIONS - 1], " ".join(found[MAX_INSTRUCTIONS - 1 :])]
    return list(dict.fromkeys(shorten(text.rstrip("; "), MAX_CHARS) for text in kept if any(map(str.isalnum, text))))


def _leans_on_the_last(piece: str, opening: str, last: str) -> bool:
    dependent = bool(lang.pattern("dependent").match(opening)) and not _gives_their_terms(piece)
    goes_on = last.endswith((";", "；")) or lang.has("back", piece)
    return dependent or count_words(piece) < _LEAST_WORDS or (goes_on and _says_little(piece))


def _says_little(piece: str) -> bool:
    """Return whether it has a few words only, and no figure, name, sign or "always" among them."""
    words = [word for word in re.findall(r"\w+", fold(piece)) if word not in lang.words("stop")]
    plain = piece[1:].islower() and not re.search(r"[\d=<>_]", piece) and not is_stated_as_rule(piece)
    return plain and len(words) <= _MOST_WORDS_OF_AN_AFTERTHOUGHT


def _gives_their_terms(sentence: str) -> bool:
    """Return whether it is like "They're net 45", which holds for one client whatever was said before it."""
    opening = fold(sentence).replace("’", "'")
    points = lang.pattern("they").match(opening) or lang.pattern("their").match(opening)
    is_a_rule = is_stated_as_rule(sentence) and not lang.has("back", lang.without("their", sentence))
    return bool(points) and (any(map(str.isdigit, sentence)) or is_a_rule)


def count_words(text: str) -> int:
    """Count the words, taking each Chinese or Japanese character for one."""
    return len(_WORD.findall(text))


def is_stated_as_rule(text: str) -> bool:
    """Return whether the words say that it holds for later work too: "always", "nunca", "from now on"."""
    return lang.has("standing", text)


@lru_cache(4096)
def is_about_its_client(text: str) -> bool:
    """Return whether the words point at the client of the corrected task without naming it: "for them"."""
    if lang.has("all clients", text):
        return False
    pointing = (lang.pattern("their").match(fold(each)) or _gives_their_terms(each) for each in sentences(text))
    return lang.has("this client", text) or any(pointing)


def newest(
    connection: Connection, scope: Scope, *conditions: ColumnElement[bool], limit: int | None = None, offset: int = 0
) -> list[Instruction]:
    """Return the instructions in scope, newest first."""
    query = select(instructions).where(within(scope, instructions.c.department), *conditions)
    ordered = query.order_by(instructions.c.at.desc(), instructions.c.id.desc()).limit(limit).offset(offset)
    return [
        Instruction(
            ref=ref_of("instruction", row.id),
            task=ref_of("task", row.task_id),
            lesson=row.lesson_id and ref_of("lesson", row.lesson_id),
            **row._mapping,
        )
        for row in connection.execute(ordered)
    ]


def _is_exclamation(opening: str) -> bool:
    """A correction often opens with a few words that only lead to the point, such as "Far too heavy"."""
    if count_words(opening) < _LEAST_WORDS:
        return True
    plain = opening.endswith((".", "!")) and not any(map(str.isdigit, opening)) and not is_stated_as_rule(opening)
    return plain and count_words(opening) <= _MOST_WORDS_OF_AN_EXCLAMATION


def _opens_a_further_one(line_end: re.Match[str]) -> bool:
    return bool(lang.pattern("joining").match(fold(line_end.string[line_end.end() : line_end.end() + 30])))


def _cut_at_stops(sentence: str) -> list[str]:
    stops = (
        stop.end() for stop in _UNCAPITALISED.finditer(sentence) if not is_abbreviation(sentence, stop.start() - 1)
    )
    return [sentence[start:end] for start, end in pairwise([0, *stops, len(sentence)])]


def _cut_before_a_further_rule(clause: str) -> list[str]:
    """Cut "Olmo get 8% off, and they always need an order number", so that a change to one leaves the other."""
    if lang.pattern("condition").match(fold(clause)) or "(" in clause:
        return [clause]
    for comma in re.finditer(", ", clause[:MAX_CHARS]):
        first, rest = clause[: comma.start()], clause[comma.end() :]
        joining = lang.pattern("joining").match(fold(rest))
        if joining and min(count_words(first), count_words(rest)) >= _LEAST_WORDS_OF_A_CLAUSE:
            further = rest[joining.end() :].lstrip()
            if is_stated_as_rule(further) and (_gives_their_terms(further) or not lang.has("back", further)):
                return [first, rest]
    return [clause]


def _pieces(correction: str) -> Sequence[str]:
    """Return the sentences, cut again at each semicolon that is outside brackets and quotes."""
    if max(map(len, correction.splitlines()), default=0) >= _WRAPPED_FROM:
        correction = _WRAPPED_LINE.sub(lambda end: "\n" if _opens_a_further_one(end) else " ", correction)
    pieces = []
    for sentence in (part for whole in sentences(correction) for part in _cut_at_stops(whole)):
        start = 0
        for end in _CLAUSE_END.finditer(sentence, 0, MAX_INSTRUCTIONS * MAX_CHARS):
            clause = sentence[start : end.end()]
            if len(clause) > MAX_CHARS or (clause.count("(") <= clause.count(")") and clause.count('"') % 2 == 0):
                pieces.append(clause)
                start = end.end()
        pieces += _cut_before_a_further_rule(sentence[start:])
    return [one_line(piece) for piece in pieces if piece.strip()]
