"""JSON and XML, such as electronic invoices: every value after its label, and a record's values on one line."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeAlias

from lxml import etree

from legajo.core.text import decode, one_line
from legajo.documents.convert.converted import MAX_NESTING, MAX_PART_BYTES, Builder, Converted, check_limit
from legajo.documents.convert.office_parts import Element, local_name, too_deep
from legajo.errors import UnreadableDocument

Node: TypeAlias = "str | list[tuple[str, Node]]"
"""A value, or labelled nodes in their order."""

# A longer record would be cut between passages, and its second half would not say what it belongs to.
_MAX_LINE_CHARS = 700
_WORD_BREAK = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])|_")
_SECRET_LABEL = re.compile(
    r"\b(?:password|passwd|pwd|passphrase|contraseña|secret|token|authorization|connection ?strings?"
    r"|(?:api|private|secret|access)[- ]?key)(?: \d+)?$",
    re.IGNORECASE,
)
_ENCODED = re.compile(r"(?:data:[^,]*,)?(?:[A-Za-z0-9+/=]{60,}+\s*+)++[A-Za-z0-9+/=]*+")
_MIN_ENCODED_CHARS = 300
_SIGNATURE = "{http://www.w3.org/2000/09/xmldsig#}Signature"
_SCHEMA_ATTRIBUTE = "{http://www.w3.org/2001/XMLSchema-instance}"


def read_json(content: bytes) -> Converted:
    check_limit(len(content), MAX_PART_BYTES, "bytes of markup")
    try:
        # Figures stay as typed, so that 12.50 keeps its zero, and a key that is given twice keeps both values.
        value = json.loads(decode(content), parse_float=str, parse_int=str, object_pairs_hook=tuple, strict=False)
    except json.JSONDecodeError as error:
        raise UnreadableDocument(f"The JSON is damaged at line {error.lineno}: {error.msg}. Correct it.") from error
    return _converted(_from_json(value, 1))


def read_xml(content: bytes) -> Converted:
    check_limit(len(content), MAX_PART_BYTES, "bytes of markup")
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise too_deep() from error
        raise UnreadableDocument(f"The XML is damaged: {error.msg}. Correct it, or export it again.") from error
    return _converted(_labelled([(local_name(root), _from_xml(root, 1))]))


def _from_json(value: Any, depth: int) -> Node:
    if not isinstance(value, tuple | list):
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)
    if depth > MAX_NESTING:
        raise too_deep()
    if isinstance(value, tuple):
        return _labelled([(key, _from_json(inner, depth + 1)) for key, inner in value])
    items = [_from_json(inner, depth + 1) for inner in value]
    if all(isinstance(item, str) for item in items):
        return "; ".join(str(item) for item in items if item)
    return [(str(number), item) for number, item in enumerate(items, 1)]


def _from_xml(element: Element, depth: int) -> Node:
    if depth > MAX_NESTING:
        raise too_deep()
    attributes: list[tuple[str, Node]] = [
        (str(name).rpartition("}")[2], str(value))
        for name, value in element.items()
        if not str(name).startswith(_SCHEMA_ATTRIBUTE)
    ]
    children = [child for child in element if isinstance(child.tag, str) and child.tag != _SIGNATURE]
    has_own_text = any(text and text.strip() for text in (element.text, *(child.tail for child in element)))
    if not has_own_text:
        return _labelled(attributes + [(local_name(child), _from_xml(child, depth + 1)) for child in children])
    # With a space between its pieces, so that two figures never fuse.
    text = " ".join(map(str, element.itertext()))
    about = ", ".join(_values(_labelled(attributes), ""))
    return f"{text} ({about})" if about and not _is_encoded(text) else text


def _labelled(nodes: list[tuple[str, Node]]) -> list[tuple[str, Node]]:
    """With labels in words, and numbered where they repeat. Secrets and encoded files are left out."""
    times, seen = Counter(name for name, _ in nodes), Counter[str]()
    kept: list[tuple[str, Node]] = []
    for name, node in nodes:
        seen[name] += 1
        label = one_line(_WORD_BREAK.sub(" ", name)) + (f" {seen[name]}" if times[name] > 1 else "")
        if _SECRET_LABEL.search(label):
            kept.append((label, "[secret]"))
        elif not (isinstance(node, str) and _is_encoded(node)):
            kept.append((label, node))
    return kept


def _is_encoded(text: str) -> bool:
    return len(text) >= _MIN_ENCODED_CHARS and _ENCODED.fullmatch(text.strip()) is not None


def _converted(node: Node) -> Converted:
    builder = Builder()
    for line in _lines(node, ""):
        builder.paragraph(line)
    return builder.finish(outline=False)


def _lines(node: Node, path: str) -> Iterator[str]:
    """One line if the node fits in it, and otherwise those of each of its parts."""
    if isinstance(node, str):
        yield from _values(node, path)
        return
    values, length = [], 0
    for value in _values(node, ""):
        values.append(value)
        length += len(value)
        # A lone part lends its label to the whole line, and the records of a list get a line each.
        if length > _MAX_LINE_CHARS or len(node) == 1 or node[0][0] == "1":
            for label, inner in node:
                yield from _lines(inner, _under(path, label))
            return
    if values:
        yield " | ".join([path, *values] if path else values)


def _values(node: Node, path: str) -> Iterator[str]:
    if not isinstance(node, str):
        for label, inner in node:
            yield from _values(inner, _under(path, label))
    elif value := one_line(node):
        yield f"{path}: {value}" if path else value


def _under(path: str, label: str) -> str:
    return f"{path}{' ' if label.isdigit() else ' > '}{label}" if path else label
