"""The sources of a conversation: their numbers, how they are shown, and the markers that cite them."""

import re
from collections.abc import Container, Iterable

from legajo.agent.chats import Source, location
from legajo.agent.tools import fenced
from legajo.config import AgentSettings
from legajo.core.text import one_line, shorten

_Key = tuple[str, str, int | None]

_NUMBERS = r"\^?[1-9][0-9]{0,2}(?: ?[,;–-] ?[1-9][0-9]{0,2}){0,30}"
_MARKER = re.compile(rf"[\[【]{_NUMBERS}[\]】]\Z")
_UP_TO_CLOSING = re.compile(r"[^\]】]*[\]】]|.+")
_MAX_MARKER_CHARS = 200
_ITEM = re.compile(r"([0-9]+)(?: ?[–-] ?([0-9]+))?")
# Taking one marker out can close up another, as in "[1[9]]", so all that could be part of one is handled together.
_BRACKETS = re.compile(r"[\[【][0-9 ,;^–\[\]【】-]*")
_PLAIN = re.compile(r"[^\[【`\n]+")
_TICKS = re.compile(r"`+")
_CLOSING = re.compile(r"`+|\n")
_LINE_LEAD = re.compile(r"[ \t>]*(?:(?:[-*+]|[0-9]{1,3}[.)]?) *)?[`~]*")
_FENCE = re.compile(r"`{3,}|~{3,}")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|[0-9]{1,3}[.)]) ")
_VARIABLE = re.compile(r"(?:(?<![\w'’/.])[a-z]|[A-Za-z0-9]_[A-Za-z0-9]+)\Z")
_CONTEXT_CHARS = 40

MAX_LOCATION_CHARS = 700
MAX_METADATA_CHARS = 300
# Where the metadata does not all fit, these go first.
_TELLING = ("status", "estado", "date", "fecha", "last_updated", "source", "url")


class Ledger:
    def __init__(self, sources: Iterable[Source] = (), sent: Iterable[int] = ()) -> None:
        self._sources = {_key(source): source for source in sources}
        self._last = max((source.number for source in self._sources.values()), default=0)
        self._sent = set(sent)
        self.resends = False
        """Whether the model that asks may not be the one that was given a text."""

    @property
    def sources(self) -> list[Source]:
        return list(self._sources.values())

    @property
    def sent(self) -> list[int]:
        return sorted(self._sent)

    def holding(self, found: Source) -> Source | None:
        """The source under which the model already has this text, if it has."""
        if self.resends:
            return None
        own = self._sources.get(_key(found))
        wider = (s for s in self._sources.values() if s.ref == found.ref and found.heading.startswith(s.heading))
        candidates = [own, *wider] if own else wider
        return next((s for s in candidates if s.number in self._sent and found.text in s.text), None)

    def enter(self, found: Source) -> Source:
        """Note that the text goes to the model. It comes back, at its own place, with its source's number."""
        known = self._sources.get(_key(found))
        if known is None:
            self._last += 1
            source = found.model_copy(update={"number": self._last})
        elif known.number not in self._sent or known.text in found.text:
            source = found.model_copy(update={"number": known.number})
        elif found.text in known.text:
            source = known
        else:
            pieces = [(each.start, len(each.text)) for each in (*known.passages(), found)]
            source = known.model_copy(update={"text": f"{known.text}\n\n{found.text}", "pieces": pieces})
        self._sources[_key(found)] = source
        self._sent.add(source.number)
        return found.model_copy(update={"number": source.number})

    def forget_sent(self) -> None:
        """For when the model may no longer have the texts. The numbers stay."""
        self._sent.clear()


def _key(source: Source) -> _Key:
    return source.ref, source.heading, source.page


def enforce(text: str, allowed: Container[int]) -> str:
    markers = MarkerFilter(allowed)
    return markers.feed(text) + markers.close()


def cites(text: str, number: int) -> bool:
    """Return whether the text has a marker for this source."""
    return enforce(text, {number}) != enforce(text, ())


class MarkerFilter:
    """However a text is cut into pieces, the pieces that come out join up to the same result."""

    def __init__(self, allowed: Container[int]) -> None:
        self._allowed = allowed
        self._pending = ""
        self._spaces = ""
        self._line = ""
        self._line_started = False
        self._fence = ""
        self._code_may_follow = True
        self._in_list = False

    def feed(self, piece: str) -> str:
        """All that is settled so far. What might still turn out to be a marker or code waits."""
        self._pending += piece
        return self._drain(final=False)

    def close(self) -> str:
        return self._drain(final=True) + self._spaces

    def _drain(self, *, final: bool) -> str:
        text, position, settled = self._pending, 0, []
        while position < len(text) and (step := self._next(text, position, final)):
            position, output = step
            # Spaces wait too, since they go with the marker that they lead to.
            output = self._spaces + output
            kept = output.rstrip(" ")
            self._spaces = output[len(kept) :]
            self._line = (self._line + kept).rpartition("\n")[2][-_CONTEXT_CHARS:]
            settled.append(kept)
        self._pending = text[position:]
        return "".join(settled)

    def _next(self, text: str, position: int, final: bool) -> tuple[int, str] | None:
        if not self._line_started:
            return self._line_start(text, position, final)
        if text[position] == "\n":
            self._line_started, self._code_may_follow = False, not self._line.strip()
            return position + 1, "\n"
        if plain := _PLAIN.match(text, position):
            return plain.end(), plain[0]
        if brackets := _BRACKETS.match(text, position):
            if brackets.end() == len(text) and not final:
                return None
            return brackets.end(), self._filtered(brackets[0])
        return _inline_code(text, position, final)

    def _line_start(self, text: str, position: int, final: bool) -> tuple[int, str] | None:
        """A line of a code block goes through whole."""
        lead = _LINE_LEAD.match(text, position)
        assert lead is not None
        if lead.end() == len(text) and not final:
            return None
        fence, indented = _FENCE.search(lead[0]), lead[0].startswith(("    ", "\t"))
        if self._fence or fence or (indented and self._code_may_follow and not self._in_list):
            end = text.find("\n", position) + 1
            if not end and not final:
                return None
            line = text[position : end or len(text)]
            if self._is_code(line, fence):
                return position + len(line), line
        if text[position] not in " \t\n" or _LIST_ITEM.match(lead[0]):
            self._in_list = bool(_LIST_ITEM.match(lead[0]))
        self._line_started = True
        return position, ""

    def _is_code(self, line: str, fence: re.Match[str] | None) -> bool:
        rest = line[fence.end() :] if fence else ""
        if self._fence:
            if fence and fence[0].startswith(self._fence) and not rest.strip():
                self._fence = ""
        elif fence:
            if "`" in rest:
                return False
            self._fence = fence[0]
        return True

    def _filtered(self, brackets: str) -> str:
        if not self._spaces and _VARIABLE.search(self._line):
            return brackets
        leading = self._spaces if self._line.strip() else ""
        self._spaces = self._spaces.removesuffix(leading)
        kept = leading
        for piece in _UP_TO_CLOSING.findall(brackets):
            kept += piece
            if marker := _MARKER.search(kept, max(len(kept) - _MAX_MARKER_CHARS, 0)):
                before, left = kept[: marker.start()], self._allowed_part(marker[0])
                kept = before + left if left else before.rstrip(" ,;")
            elif piece == "]" and kept.endswith("[]"):
                kept = kept[:-2].rstrip(" ")  # What is left of "[[9]]".
        # In "see [9][1]" the space still has a marker to lead to.
        return leading + kept if kept.startswith(("[", "【")) else kept

    def _allowed_part(self, marker: str) -> str:
        ranges = [sorted((int(first), int(last or first))) for first, last in _ITEM.findall(marker)]
        numbers = [number for first, last in ranges for number in range(first, last + 1)]
        valid = [number for number in numbers if number in self._allowed]
        return marker if valid == numbers else "".join(f"[{number}]" for number in dict.fromkeys(valid))


def _inline_code(text: str, position: int, final: bool) -> tuple[int, str] | None:
    """Backticks that nothing closes on their line are ordinary text."""
    opening = _TICKS.match(text, position)
    assert opening is not None
    for closing in _CLOSING.finditer(text, opening.end()):
        if closing[0] == "\n":
            return opening.end(), opening[0]
        if closing[0] == opening[0] and (final or closing.end() < len(text)):
            return closing.end(), text[position : closing.end()]
    return (opening.end(), opening[0]) if final else None


def uses_markers(settings: AgentSettings) -> bool:
    return settings.show_sources and settings.source_style == "tags"


def advice(settings: AgentSettings, *, stateless: bool = False) -> str:
    if not settings.show_sources:
        return "Do not cite or list sources."
    if stateless:
        return "Cite a passage by its document and heading. Its number holds only within one reply."
    if uses_markers(settings):
        return "Answer in sentences, and end each with the number of its source in square brackets, as in [1]."
    return "Do not put source numbers in the answer: the sources are listed after it."


def label(source: Source, settings: AgentSettings) -> str:
    return f"[{source.number}]" if uses_markers(settings) else f"Passage {source.number}:"


def heading(source: Source, settings: AgentSettings) -> str:
    where = location(source.ref, source.heading, source.page, source.line)
    return f"{label(source, settings)} {shorten(where, MAX_LOCATION_CHARS)}"


def passage(source: Source, text: str, settings: AgentSettings, *, described: bool) -> str:
    """Write a passage for the model.

    `described` adds the document's title and metadata, which one reply needs only once.
    """
    about = describe(source) if described else ""
    return "\n".join(filter(None, (heading(source, settings), about, fenced(text))))


def describe(source: Source) -> str:
    metadata = {key: value for key, value in source.metadata.items() if key != "title"}
    keys = sorted(metadata, key=lambda key: _TELLING.index(key) if key in _TELLING else len(_TELLING))
    facts = shorten("; ".join(f"{key}: {metadata[key]}" for key in keys), MAX_METADATA_CHARS)
    title = "" if source.heading.startswith(source.title) else shorten(source.title, 150)
    return one_line("; ".join(filter(None, (title and f"title: {title}", facts))))
