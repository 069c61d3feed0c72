"""Files of each kind turned into text with its headings, pages and metadata. See docs/formats.md."""

import re
from collections.abc import Collection
from dataclasses import replace
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import PurePath

from legajo.documents.convert.converted import MAX_FILE_BYTES, Converted, has_ocr
from legajo.documents.convert.markdown import convert_text
from legajo.errors import LimitExceeded, UnreadableDocument

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "Converted", "convert", "convert_text"]

EDITION = 2
"""Raise it in a release that reads any file differently. Every workspace then reads its files again."""

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp")
# Each is `module:function`, takes the content and returns `Converted`. It is imported when its first file is met.
_READERS = {
    **dict.fromkeys([".md", ".markdown", ".txt", ".text"], "markdown:read"),
    **dict.fromkeys([".csv", ".tsv"], "tables:read"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "spreadsheet:read"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html:read_html"),
    **dict.fromkeys([".doc", ".ppt", ".rtf", ".odt", ".odp"], "other_office:read"),
    **dict.fromkeys([".xml", ".xsig"], "labelled:read_xml"),
    **dict.fromkeys(PICTURES, "pdf:read_pictures"),
    ".pdf": "pdf:read",
    ".docx": "docx:read",
    ".pptx": "slides:read",
    ".epub": "html:read_epub",
    ".json": "labelled:read_json",
    ".eml": "mail:read_eml",
    ".mbox": "mail:read_mbox",
    ".msg": "mail:read_msg",
    ".zip": "mail:read_zip",
}
_PLUGINS = {f".{entry.name.lstrip('.').lower()}": entry for entry in entry_points(group="legajo.converters")}
SUFFIXES = frozenset(_READERS) | frozenset(_PLUGINS)

# Most JSON, XML and pictures in a software project are its parts, and nobody's documents.
_PROJECT_FILE = re.compile(
    r"package\.json|composer\.json|pyproject\.toml|setup\.py|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|go\.mod"
    r"|Gemfile|.*\.(csproj|sln)"
)
_PROJECT_PARTS = (".json", ".xml", *PICTURES)
_TOOLS_FILE = re.compile(
    r"(.*[-_.])?(lock|(ts|js)?config|(app)?settings|manifest|schema|sitemap|filelist|credentials?|secrets?|tokens?)"
    r"([-_.].*)?\.(json|xml)",
    re.IGNORECASE,
)


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


def can_read(name: str) -> bool:
    """Whether a converter for this kind of file is installed."""
    suffix = suffix_of(name)
    return suffix in _PLUGINS or (suffix in _READERS and (suffix not in PICTURES or has_ocr()))


def edition(name: str) -> str:
    """What reads this kind of file. When that changes, the file is read again."""
    if (plugin := _PLUGINS.get(suffix_of(name))) and plugin.dist:
        return f"{EDITION} {plugin.dist.name} {plugin.dist.version}"
    return str(EDITION)


def documents_among(names: Collection[str]) -> set[str]:
    """Of the paths in a folder or an archive, those that can be read and are not a program's own files."""
    places = [name.rpartition("/") for name in names]
    projects = tuple(folder + slash for folder, slash, file in places if _PROJECT_FILE.fullmatch(file))

    def is_a_programs(name: str) -> bool:
        if suffix_of(name) not in _PROJECT_PARTS:
            return False
        return name.startswith(projects) or _TOOLS_FILE.fullmatch(name.rpartition("/")[2]) is not None

    return {name for name in names if can_read(name) and not is_a_programs(name)}


def convert(name: str, content: bytes) -> Converted:
    """Read `content` as the kind of file that `name` ends in. Raises `UnreadableDocument` or `LimitExceeded`."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise UnreadableDocument(f"Unknown kind of file. Save it as one of: {', '.join(sorted(SUFFIXES))}.")
    if len(content) > MAX_FILE_BYTES:
        raise LimitExceeded(f"The file is larger than {MAX_FILE_BYTES >> 20} MB. Split it into smaller files.")
    if not content:
        return convert_text("")
    if suffix in _PLUGINS:
        return _by_plugin(suffix, content)
    module, _, function = _READERS[suffix].partition(":")
    read = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        converted: Converted = read(content)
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


def _by_plugin(suffix: str, content: bytes) -> Converted:
    """Another package's converter takes the content and returns markdown."""
    plugin = _PLUGINS[suffix]
    try:
        converted = convert_text(plugin.load()(content))
    except (UnreadableDocument, LimitExceeded):
        raise
    except Exception as error:
        raise UnreadableDocument(
            f"The converter {plugin.value} failed ({type(error).__name__}). Check the file, or update that package."
        ) from error
    # The markdown's lines are not the file's.
    return replace(converted, first_line=None)
