"""Work that is not ready to go out: a placeholder, a model's refusal, text that breaks off, another client's name."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from legajo import lang
from legajo.core.text import Folded, fold, one_line, shorten
from legajo.gate.prose import Prose
from legajo.gate.verdict import Finding
from legajo.lang.quantities import blank

if TYPE_CHECKING:
    from legajo.memory.subjects import Subjects

_SAID = lang.patterns("unfinished")

MAX_PLACEHOLDERS = 10
MAX_REFUSAL_CHARS = 500
REFUSAL_OPENING_CHARS = 80
OPENING_CHARS = 500
LONG_SENTENCE_WORDS = 8
MAX_ADDRESS_WORDS = 8
_BRACKETED = re.compile(
    r"(?<![\w@./-])%?([A-Z]{2,20}(?:_[A-Z]{2,20}){1,3})\b%?"
    r"|(?<![\w\]!\\])\[([^\[\]\n]{1,80})\](?![(\[]|: *(?:http|/))"
    r"|<([^<>\n@/=]{3,60})>|\{([^{}\n\":]{3,60})\}"
)
_FIELD_NAME = re.compile(
    rf"{_SAID.fill_in}\b.*|(?:{_SAID.qualifier} )*{_SAID.field}(?: (?:{_SAID.field}|{_SAID.qualifier}))*"
    rf"|{_SAID.field} (?:del?|of)(?: [a-z]+){{1,5}}"
    r"|[a-z]+(?: s)? (?:name|date|amount)"
)
_BLANK = re.compile(
    r"\{\{[^{}\n]{1,60}\}\}|\[(?:[●•]|_{2,}|X{2,}|\?+)\]|(?<=\w )\[X\](?= [a-zñ€%])|(?<= )\?{3,}(?= [a-z€%])"
    r"|\b(?:Dear|Mrs?|Ms|Sra?|Estimad[oa])\.? _{3,}|_{3,} ?(?:[€%]|euros)|[$€£] ?_{3,}|(?i:\blorem ipsum\b)"
    r"|\b(?:TODO|FIXME)(?=:)"
    # A line to sign on follows a colon or stands alone. This one is inside a sentence.
    r"|(?<=[a-z] )_{3,}(?=,? [a-z]|\.)"
    r"|\b(?:XX|DD|dd)/(?:XX|MM|mm)/\w{2,4}|[$€£] ?X[X.,]*\b|\bX+(?:[.,]X+)* ?(?:[€%]|euros)"
    r"|\bXX+ (?=de [a-z]+ de|d[ií]as|days)"
    # Not a masked number, such as XXXX-1234, nor a Roman thirty.
    r"|(?<![\w-])(?P<crosses>X{3,})(?![\w-]| X| ?\d)"
)
# A capital marks a name, such as that of a yearly event, only inside a sentence.
_BEFORE_A_NUMERAL = re.compile(rf"(?:\d|X|(?<=\w )[A-Z][a-zíó]+|(?i:{_SAID.numbered})) $")
_UNDECIDED = re.compile(r"\bTB[DC]\b")
_IS_A_PRICE = re.compile(rf"[$€£]|\b{_SAID.price}\b")
_IS_NOTE_TO_SELF = re.compile(rf"\({_SAID.note_to_self}\b[^()\n]{{0,100}}\)")
_IS_ON_A_SCREEN, _IS_A_PATTERN, _DOES_GO_ON, _IS_STRANDED, _IS_CLOSING = (
    re.compile(rf"\b{words}\b")
    for words in (_SAID.on_a_screen, _SAID.as_a_pattern, _SAID.goes_on, _SAID.strands, _SAID.closing)
)
_IS_TO_SIGN = re.compile(rf"\b{_SAID.to_sign}")
_NEEDS_MORE = re.compile(rf" (?:{_SAID.needs_more}|\d+)$")
_WANTS_TEMPLATE = re.compile(rf"\b{_SAID.template}\b")
_SPEAKS_AS_MODEL = re.compile(rf"\b{_SAID.is_a_model}")
_USES_TEMPLATE = re.compile(rf"\b{_SAID.works_from}(?: \w+){{0,2}} {_SAID.template}\b")
_REFUSAL = re.compile(rf"\b{_SAID.refuses}")
_REFUSES_TO_WRITE = re.compile(rf"\b{_SAID.refuses_to_write}(?![^.]*\b{_SAID.not_yet}\b)")
_ENDS_HANGING = re.compile(rf"(?:(?<= ){_SAID.leads_on}|[(¿«“]|\w-)(?:\.\.\.|…)?$")
_MAY_HANG = re.compile(rf" {_SAID.may_end}$")
_NOT_A_PARAGRAPH = re.compile(r"\s*(?:[-*+•#|>]|\d+[.)] |[\w ]{1,25}:|P\.?[DS])")
_ADDRESS = re.compile(
    rf"^[ #>]*{_SAID.greeting}(?![a-z]),? *(?P<whom>[^\n,:;!?]{{0,100}}?)(?=[\n,:;!?]|(?<=\w{{4}})\.|$)", re.MULTILINE
)


def check(prose: Prose, task: str, about: str | None, known: Callable[[], "Subjects"]) -> Iterator[Finding]:
    """Report the signs that an output is not finished.

    `about` is the task's client, and `known` reads the clients that the department knows.
    """
    # What the output quotes is someone else's wording.
    text = blank(prose.text, (span for sentence in prose.sentences for span in sentence.quotations))
    if not _WANTS_TEMPLATE.search(fold(task)) or _USES_TEMPLATE.search(fold(task)):
        yield from _placeholders(prose, text)
    yield from _refusal(prose, Folded(text))
    yield from _break(prose)
    yield from _other_client(prose, task, about, known)


def _placeholders(prose: Prose, text: str) -> Iterator[Finding]:
    found = [match for match in _BRACKETED.finditer(text) if _is_field(match)]
    for match in _BLANK.finditer(text):
        is_numeral = match["crosses"] == "XXX" and (
            _BEFORE_A_NUMERAL.search(text, max(0, match.start() - 20), match.start())
            or re.match(r" [A-Z][a-z]| edici| aniversario", text[match.end() : match.end() + 12])
        )
        masked = match["crosses"] and re.search(r"[\dX] $", text[max(0, match.start() - 2) : match.start()])
        is_to_sign_on = match[0].startswith("_") and _IS_TO_SIGN.search(_around(match))
        if not (is_numeral or masked or is_to_sign_on) or (is_numeral and _is_greeted(match)):
            found.append(match)
    found = [match for match in found if not _IS_A_PATTERN.search(_around(match))]
    found += _IS_NOTE_TO_SELF.finditer(plain) if len(plain := Folded(text).text) == len(text) else ()
    seen, end = set[str](), 0
    for match in sorted(found, key=lambda match: match.start()):
        if match.start() >= end and match[0] not in seen and len(seen) < MAX_PLACEHOLDERS:
            seen.add(match[0])
            written = text[match.start() : match.end()].strip()
            message = f'"{written}" is a placeholder. Fill it in, or ask for what is missing.'
            yield prose.finding(match.span(), "error", message)
        end = max(end, match.end())
    if undecided := _UNDECIDED.search(blank(text, (match.span() for match in found))):
        # A plan may leave a date open. An offer may not leave its price.
        is_price = _IS_A_PRICE.search(_around(undecided))
        message = f'"{undecided[0]}" leaves something open. Settle it, or say when it will be known.'
        yield prose.finding(undecided.span(), "error" if is_price else "warning", message)


def _is_field(match: re.Match[str]) -> bool:
    constant, square, angled, curly = match.groups()
    inner, text = constant or square or angled or curly, match.string
    if not _FIELD_NAME.fullmatch(" ".join(re.findall(r"[a-z0-9]+", fold(inner)))):
        return False
    if constant:  # In the middle of a sentence, it may be a setting or a column.
        return match[0].startswith("%") or _is_greeted(match)
    is_html_tag = angled and f"</{inner}>" in text
    # "[Pendiente] Factura 221" and "[Cliente] Pide una rebaja" are labels.
    opens_line = not text[max(0, match.start() - 4) : match.start()].rpartition("\n")[2].strip("-*• ")
    is_label = square and inner.isalpha() and opens_line and re.match(r":? [A-ZÁÉÍÓÚ¿]", text[match.end() :][:3])
    # In capitals, only a lone verb is a key or a button: [ENTER].
    is_a_key = not inner.isupper() or re.fullmatch(_SAID.fill_in, fold(inner))
    is_button = square and inner[0].isupper() and is_a_key and _IS_ON_A_SCREEN.search(_around(match))
    return not (is_html_tag or is_label or is_button)


def _is_greeted(match: re.Match[str]) -> bool:
    """Whether its line opens with a greeting, and it stands for whom that is addressed to."""
    line = fold(match.string[max(0, match.start() - 60) : match.end()].rpartition("\n")[2])
    address = _ADDRESS.match(line)
    return bool(address and address.end() == len(line))


def _around(match: re.Match[str]) -> str:
    """The words of its sentence before a match, and the one after it, folded."""
    before = re.split(r"[.!?] |\n", match.string[max(0, match.start() - 60) : match.start()])[-1]
    after = re.match(r"(?: \w+)?", match.string[match.end() : match.end() + 20])
    return fold(f"{before} {after[0] if after else ''}")


def _refusal(prose: Prose, folded: Folded) -> Iterator[Finding]:
    """Telling a customer no is work. A refusal is the model declining the task itself, in few words."""
    found = _SPEAKS_AS_MODEL.search(folded.text)
    if not found and len(prose.output) <= MAX_REFUSAL_CHARS and not prose.markers:
        found = _REFUSAL.search(folded.text)
        # A person who cannot help goes on to say who will. Only a model declines to write the text itself.
        if not found or _DOES_GO_ON.search(folded.text, found.end()):
            found = _REFUSES_TO_WRITE.search(folded.text)
        if found and found.start() > REFUSAL_OPENING_CHARS:
            found = None
    if found:
        message = "This is a model's refusal, and not the work. Do the task, or say what is needed to do it."
        yield prose.finding((folded.offset(found.start()), folded.offset(found.end())), "error", message)


def _break(prose: Prose) -> Iterator[Finding]:
    end = len(prose.output.rstrip())
    start = prose.output.rfind("\n", 0, end) + 1
    line, earlier = prose.output[start:end], prose.output[:start]
    if prose.text[end - 1 : end] != line[-1:] or not line:
        return  # It ends in code or an address.
    last = line[max([0, *lang.sentence_ends(line)]) :]
    words, plain = len(last.split()), fold(last)
    previous = earlier.rstrip("\n").rpartition("\n")[2].strip()
    cut_row = line.startswith("|") and not line.endswith("|") and previous.endswith("|")
    cut_list = re.fullmatch(r"\d{1,2}[.)]", line) and re.match(r"\d{1,2}[.)] ", previous)
    is_long = len(line.split()) >= 4
    hangs = _ENDS_HANGING.search(line[-20:]) or (_MAY_HANG.search(line[-20:]) and not _IS_STRANDED.search(plain))
    unclosed = last.count("(") > last.count(")") and ":(" not in last and line[-1] not in ".?!"
    closes = _IS_CLOSING.search(plain)
    promises = line.endswith(":") or (line.endswith(",") and (words >= 10 or last != line) and not closes)
    # A writer who has closed every sentence so far would have closed this one.
    stops = len(re.findall(r"[a-záéíóú\d)\]€%][.?!]\s", prose.text[:end]))
    unstopped = (
        stops
        and re.search(r" (?:[a-zñáéíóú]+|\d{1,2})$", line[-30:])
        and not (closes or _NOT_A_PARAGRAPH.match(line))
        and _is_sentence(last)
    )
    # People leave off a last full stop, so that alone proves nothing.
    is_cut = unstopped and _NEEDS_MORE.search(plain)
    sure = cut_row or cut_list or is_cut or (is_long and (hangs or promises or unclosed))
    if sure or (unstopped and (stops > 1 or words >= LONG_SENTENCE_WORDS)):
        message = f'The text {"breaks" if sure else "may break"} off at "…{one_line(line[-50:])}". Finish it.'
        yield prose.finding((max(start, end - 50), end), "error" if sure else "warning", message)


def _is_sentence(last: str) -> bool:
    """A signature or an address is mostly names and numbers."""
    words = last.split()
    lower = sum(word[0].islower() for word in words)
    return len(words) >= 4 and lower > 0.6 * len(words) and not re.search(r"[@|·—]|www\.", last)


def _other_client(prose: Prose, task: str, about: str | None, known: Callable[[], "Subjects"]) -> Iterator[Finding]:
    """Only whom the draft is addressed to counts: its body may well mention others."""
    opening = Folded(prose.text[:OPENING_CHARS])
    lines = [line for line in _ADDRESS.finditer(opening.text) if 0 < len(line["whom"].split()) <= MAX_ADDRESS_WORDS]
    if not (lines and (about or task)):
        return
    subjects = known()
    own = subjects.of_task(about, task) | subjects.named_in(task)
    named = [(line, subjects.named_in(opening.written(*line.span("whom")))) for line in lines]
    if not own or any(own & clients for _, clients in named):
        return
    for line, clients in [(line, clients) for line, clients in named if clients][:1]:
        other, whom = min(clients), opening.written(*line.span("whom")).strip()
        # Two clients may each have an Ana. That is likelier while none of this one's people are known.
        by_own_name = not set(fold(other).split()).isdisjoint(line["whom"].split())
        has_people = any(set(subjects.names_of(each)[1:]) - set(fold(each).split()) for each in own)
        expected = shorten(subjects.called(about) if about else ", ".join(sorted(own)), 100)
        whose = "" if by_own_name else f", of {other}"
        message = (
            f'The draft is addressed to "{whom}"{whose}, but the task is for '
            f"{expected}. Correct the name, and check that the rest is theirs too."
        )
        span = (opening.offset(line.start("whom")), opening.offset(line.end("whom")))
        yield prose.finding(span, "error" if by_own_name or has_people else "warning", message)
