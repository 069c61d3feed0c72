"""What the converters share: their limits, and their result."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.util import find_spec

from legajo.core.text import one_line
from legajo.documents.outline import find_outline
from legajo.errors import LimitExceeded, install_line
from legajo.search.feed import Progress
from legajo.search.markdown import Heading

MAX_FILE_BYTES = 200 << 20
MAX_CHARACTERS = 100_000_000
MAX_PAGES = 20_000
MAX_CELLS = 10_000_000
MAX_ARCHIVE_ENTRIES = 20_000
MAX_EXPANDED_BYTES = 500 << 20
MAX_PART_BYTES = 100 << 20
MAX_NESTING = 256
MAX_FILES_WITHIN_FILES = 8

# Terminal colours, control characters, soft hyphens and what is no character at all.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1f\x7f\xad\ud800-\udfff\ufeff\ufffe\uffff]")
_SPACES = re.compile("[\x0b\x0c\x85\xa0\u2028\u2029]")
# What programs and templates leave in a file's title property.
_PLACEHOLDER_TITLE = re.compile(
    r"^(?:microsoft \w+ - |untitled|sin t[ií]tulo|\(?(?:anonymous|unspecified|unknown)\)?$)"
    r"|\.[a-z]{3,4}$|^[^\s\\/_]*[\\/_]\S*$"
    r"|^(?:(?:word |powerpoint )?(?:documento?|presentation|slide|title)|presentaci[oó]n(?: de powerpoint)?"
    r"|diapositiva|t[ií]tulo|book|libro|(?:table of )?contents|[ií]ndice) ?\d*$",
    re.IGNORECASE,
)
INSTALL_OCR = f"To read scans and pictures with OCR, run: {install_line('ocr')}"
_LISTENER: ContextVar[tuple[Progress | None, str]] = ContextVar("listener", default=(None, ""))


def check_limit(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise LimitExceeded(f"The file has more than {limit:,} {unit}. Split it into smaller files.")


@dataclass(frozen=True)
class Converted:
    text: str
    """NFC, with `\\n` line ends and no front matter."""
    title: str = ""
    """Empty when the file states none."""
    headings: list[Heading] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    """The offset at which each page or slide starts. An empty page starts where the next does."""
    metadata: dict[str, str] = field(default_factory=dict)
    first_line: int | None = None
    """For markdown and text, which keep their lines one for one: the file's line at which `text` begins."""


def has_ocr() -> bool:
    """Whether the `ocr` extra is installed."""
    return find_spec("rapidocr") is not None


@contextmanager
def reporting(progress: Progress | None, name: str) -> Iterator[None]:
    """Tell `progress` of each page that OCR reads within the block, however deep in the file `name` the scan lies."""
    token = _LISTENER.set((progress, name))
    try:
        yield
    finally:
        _LISTENER.reset(token)


def report_ocr(done: int, total: int) -> None:
    progress, name = _LISTENER.get()
    if progress:
        progress(f"OCR of {name}", done, total)


def clean(text: str) -> str:
    """Text that any database and tokenizer accept, with as many lines as an editor shows."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", _SPACES.sub(" ", _INVISIBLE.sub("", text)))


def stated_title(title: str) -> str:
    """A title property, unless it is a file name or a template's placeholder."""
    title = one_line(clean(title))
    return "" if len(title) > 300 or _PLACEHOLDER_TITLE.search(title) else title


def leading_title(text: str, headings: list[Heading]) -> str:
    """The first heading, when it stands above all others or is a top one that opens the text."""
    if not headings:
        return ""
    first = headings[0]
    opens = not text[: first.start].strip()
    above_all = all(heading.level > first.level for heading in headings[1:])
    return first.title if (opens + above_all + (first.level == 1)) >= 2 else ""


class Builder:
    """Collects blocks in reading order."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._pages: list[int] = []
        self._footers: set[int] = set()

    def page(self) -> None:
        self._pages.append(self._length)

    def paragraph(self, text: str, end: str = "\n\n") -> None:
        if text := clean(text).strip("\n").rstrip():
            self._parts.append(text + end)
            self._length += len(text) + len(end)
            check_limit(self._length, MAX_CHARACTERS, "characters of text")

    def footer(self, text: str) -> None:
        """A paragraph that is no heading, however it is worded."""
        self._footers.add(self._length)
        self.paragraph(text)

    def heading(self, level: int, title: str) -> None:
        if title := one_line(clean(title)):
            start = self._length
            self.paragraph(title)
            self._headings.append(Heading(level, title, start, self._length - 1))

    def finish(self, title: str = "", metadata: dict[str, str] | None = None, *, outline: bool = True) -> Converted:
        """With `outline`, a text that has no headings of its own gets those that its wording shows."""
        text = "".join(self._parts).removesuffix("\n")
        headings = with_outline(text, self._headings) if outline else self._headings
        headings = [heading for heading in headings if heading.start not in self._footers]
        values = {key: one_line(clean(value)) for key, value in (metadata or {}).items()}
        return Converted(
            text,
            one_line(clean(title)) or (leading_title(text, self._headings) if outline else ""),
            headings,
            [min(start, len(text)) for start in self._pages],
            {key: value for key, value in values.items() if value},
        )


def with_outline(text: str, headings: list[Heading]) -> list[Heading]:
    """The marked headings or, if they are a title at most, that title above the outline of the wording."""
    if len(headings) > 1:
        return headings
    above = headings[0] if headings else Heading(0, "", 0, 0)
    found = [heading for heading in find_outline(text) if heading.start >= above.end]
    return headings + [Heading(h.level + above.level, h.title, h.start, h.end) for h in found]
