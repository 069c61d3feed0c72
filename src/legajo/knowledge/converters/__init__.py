"""Files of each kind turned into text with its headings, pages and metadata. See docs/formats.md."""

from importlib import import_module
from pathlib import PurePath

from legajo.errors import LimitExceeded, UnreadableDocument
from legajo.knowledge.converters.converted import Converted
from legajo.knowledge.converters.limits import MAX_FILE_BYTES
from legajo.knowledge.converters.markdown import convert_text

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "Converted", "convert", "convert_text"]

# Each module has `read(content) -> Converted`, and is imported when its first file is met.
_MODULES = {
    **dict.fromkeys([".md", ".markdown", ".txt", ".text"], "markdown"),
    **dict.fromkeys([".csv", ".tsv"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "spreadsheet"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    ".pdf": "pdf",
    ".docx": "docx",
    ".pptx": "pptx",
    ".epub": "epub",
}
SUFFIXES = frozenset(_MODULES)


def convert(name: str, content: bytes) -> Converted:
    """Read `content` as the kind of file that `name` ends in. Raises `UnreadableDocument` or `LimitExceeded`."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in _MODULES:
        raise UnreadableDocument(f"Unknown kind of file. Save it as one of: {', '.join(sorted(SUFFIXES))}.")
    if len(content) > MAX_FILE_BYTES:
        raise LimitExceeded(f"The file is larger than {MAX_FILE_BYTES >> 20} MB. Split it into smaller files.")
    if not content:
        return convert_text("")
    module = import_module(f"{__name__}.{_MODULES[suffix]}")
    try:
        converted: Converted = module.read(content)
    except (UnreadableDocument, LimitExceeded):
        raise
    except RecursionError as error:
        raise LimitExceeded("The file is nested too deeply. Save it again as PDF or text.") from error
    except Exception as error:
        # The parsers fail on broken files with errors of any class, and one such file must not stop a folder.
        raise UnreadableDocument(
            f"The file is damaged, or is not a real {suffix} file ({type(error).__name__}). Open it and save it again."
        ) from error
    return converted
