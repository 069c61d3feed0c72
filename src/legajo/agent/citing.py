"""How a passage is put before the model, and what the model is told about citing it."""

from legajo.agent.records import Source, location
from legajo.agent.tools import fenced
from legajo.config import AgentSettings
from legajo.text import one_line, shorten

MAX_LOCATION_CHARS = 700
MAX_METADATA_CHARS = 300
# Where the metadata does not all fit, these go first.
_TELLING = ("status", "estado", "date", "fecha", "last_updated", "source", "url")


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
    """`described` adds the document's title and metadata, which one reply needs only once."""
    about = describe(source) if described else ""
    return "\n".join(filter(None, (heading(source, settings), about, fenced(text))))


def describe(source: Source) -> str:
    metadata = {key: value for key, value in source.metadata.items() if key != "title"}
    keys = sorted(metadata, key=lambda key: _TELLING.index(key) if key in _TELLING else len(_TELLING))
    facts = shorten("; ".join(f"{key}: {metadata[key]}" for key in keys), MAX_METADATA_CHARS)
    title = "" if source.heading.startswith(source.title) else shorten(source.title, 150)
    return one_line("; ".join(filter(None, (title and f"title: {title}", facts))))
