"""Files that hold other files: mail with its attachments, and ZIP archives. Each becomes one document."""

import email.policy
import io
import mimetypes
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from email.message import EmailMessage
from email.parser import BytesParser

from olefile import OleFileIO
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from legajo import lang
from legajo.core.files import is_skipped
from legajo.core.text import decode, one_line, shorten, storable
from legajo.documents.convert import PICTURES, can_read, convert, documents_among, html, suffix_of
from legajo.documents.convert.converted import (
    INSTALL_OCR,
    MAX_ARCHIVE_ENTRIES,
    MAX_CHARACTERS,
    MAX_EXPANDED_BYTES,
    MAX_FILE_BYTES,
    MAX_FILES_WITHIN_FILES,
    Builder,
    Converted,
    check_limit,
    clean,
    has_ocr,
)
from legajo.documents.convert.office_parts import Archive, Element
from legajo.errors import LimitExceeded, UnreadableDocument
from legajo.search.markdown import Heading

_MAX_REMARK_CHARS = 1000
_UTF8_NAME = 0x800

_ENCRYPTED = "The message is encrypted or sealed (S/MIME, PGP). Open it, and save its text and attachments."
_NEXT_MESSAGE = re.compile(rb"^From \S+ +\w{3} \w{3} [^\n]*\d:\d\d[^\n]*\n", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_REPLY = re.compile(r"(?:\[[^\]]*\] *)*(?:re|aw|res|sv)(?:\[\d+\])? ?:", re.IGNORECASE)
_FORWARD = re.compile(r"(?:\[[^\]]*\] *)*(?:fwd?|rv|reenv\w*|tr|wg|enc) ?:", re.IGNORECASE)
_QUOTE = re.compile(r"^>.*(?:\n+>.*)*", re.MULTILINE)
_WHO_WROTE = re.compile(r"^(?:On|El) .*\n?.*(?:wrote|escribió) ?:\s*\Z", re.MULTILINE)
# Outlook quotes nothing: it repeats the earlier message's headers, and goes on with its text.
_EARLIER_HEADERS = re.compile(
    r"^(?:[-_]{5}.*\n+)?\*?(?:From|De):.*\n+\*?(?:Sent|Date|Enviado(?: el)?|Fecha):", re.MULTILINE
)


@dataclass
class _Spent:
    """What the outermost file has cost so far. Each file within it keeping to the limits would not be enough."""

    depth: int = 0
    files: int = 0
    size: int = 0


_spent: ContextVar[_Spent | None] = ContextVar("spent", default=None)


@contextmanager
def bundling() -> Iterator["Bundle"]:
    """A new bundle, which shares the limits of the one that it is in."""
    spent = _spent.get() or _Spent()
    token = _spent.set(spent)
    spent.depth += 1
    try:
        if spent.depth > MAX_FILES_WITHIN_FILES:
            raise LimitExceeded(f"The file has files within files, more than {MAX_FILES_WITHIN_FILES} deep. Unpack it.")
        yield Bundle(spent)
    finally:
        spent.depth -= 1
        _spent.reset(token)


class Bundle:
    """Collects texts and whole files, each file under its name as a heading."""

    def __init__(self, spent: _Spent) -> None:
        self._spent = spent
        self._texts: list[str] = []
        self._length = 0
        self._headings: list[Heading] = []
        self._remarks: dict[str, list[str]] = {"ocr": [], "scanned_pages": [], "unread": []}

    def text(self, text: str) -> None:
        if text:
            self._texts.append(text.removesuffix("\n") + "\n\n")
            self._length += len(self._texts[-1])
            check_limit(self._length, MAX_CHARACTERS, "characters of text")

    def part(self, name: str, converted: Converted) -> None:
        name = one_line(clean(name))
        self._headings.append(Heading(1, name, self._length, self._length + len(name) + 1))
        self.text(name)
        at = self._length
        self._headings += [Heading(h.level + 1, h.title, h.start + at, h.end + at) for h in converted.headings]
        self.text(converted.text)
        for key in self._remarks.keys() & converted.metadata.keys():
            self._remarks[key].append(f"{name}: {converted.metadata[key]}")

    def file(self, name: str, content: bytes) -> None:
        """One that cannot be read does not stop the others."""
        self._spent.files += 1
        self._spent.size += max(len(content), _expanded_size(name, content))
        check_limit(self._spent.files, MAX_ARCHIVE_ENTRIES, "parts")
        check_limit(self._spent.size, MAX_EXPANDED_BYTES, "bytes once expanded")
        try:
            self.part(name, convert(name, content))
        except UnreadableDocument as error:
            self.unread(name, str(error))

    def unread(self, name: str, cause: str) -> None:
        self._remarks["unread"].append(f"{name}: {cause}")

    def finish(self, title: str = "", metadata: dict[str, str] | None = None) -> Converted:
        remarks = {key: shorten("; ".join(each), _MAX_REMARK_CHARS) for key, each in self._remarks.items()}
        if remarks["unread"] and not self._texts:
            raise UnreadableDocument(f"Nothing in it can be read. {one_line(clean(remarks['unread']))}")
        values = {key: one_line(clean(value)) for key, value in ((metadata or {}) | remarks).items() if value}
        return Converted("".join(self._texts).removesuffix("\n"), one_line(clean(title)), self._headings, [], values)


def _expanded_size(name: str, content: bytes) -> int:
    """Of an Office file or a book. The files in a `.zip` are counted as they are read."""
    if content.startswith(b"PK") and suffix_of(name) != ".zip":
        with suppress(Exception):  # its converter says what is wrong with it
            return sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist())
    return 0


def read_zip(content: bytes) -> Converted:
    archive = Archive(content)
    entries = {_name(entry): entry for entry in zipfile.ZipFile(io.BytesIO(content)).infolist() if not entry.is_dir()}
    if any(_is_of_a_workspace(archive, entry.filename) for entry in entries.values()):
        # Its notes belong to departments, which a base that took them in would override.
        return Converted("", metadata={"unread": "It is a copy of a Legajo workspace, which is never indexed."})
    names = sorted(name for name in entries if not any(map(is_skipped, name.split("/"))))
    wanted = documents_among(names)
    with bundling() as bundle:
        for name in names:
            if name in wanted:
                bundle.file(name, archive.read(entries[name].filename, MAX_FILE_BYTES))
            elif suffix_of(name) in PICTURES and not has_ocr():
                bundle.unread(name, INSTALL_OCR)
    return bundle.finish()


def _is_of_a_workspace(archive: Archive, name: str) -> bool:
    file = name.rpartition("/")[2]
    return file == "legajo.db" or (file == "manifest.json" and b'"legajo":' in archive.read(name))


def _name(entry: zipfile.ZipInfo) -> str:
    """A Mac writes names in UTF-8 without saying so, and Windows in the DOS code page of Western Europe."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        raw = name.encode("cp437")
        try:
            name = raw.decode()
        except UnicodeDecodeError:
            name = raw.decode("cp850")
    return name.replace("\\", "/").removeprefix("./")


@dataclass
class _Mail:
    subject: str
    people: dict[str, str]
    """By header: From, To and Cc."""
    date: datetime | None
    answers_another: bool
    bodies: list[tuple[str, bool]] = field(default_factory=list)
    """Each text, and whether it is HTML."""
    attachments: list[tuple[str, "bytes | _Mail"]] = field(default_factory=list)


def read_eml(content: bytes) -> Converted:
    return _converted(_from_mime(_parse(content)))


def read_msg(content: bytes) -> Converted:
    with OleFileIO(io.BytesIO(content)) as file:
        return _converted(_from_outlook(Storage.from_ole(file), header_bytes=32))


def read_mbox(content: bytes) -> Converted:
    with bundling() as bundle:
        messages = (each for each in _NEXT_MESSAGE.split(content) if each.strip())
        for number, message in enumerate(messages, 1):
            try:
                converted = read_eml(_ESCAPED_FROM.sub(b"", message))
            except UnreadableDocument as error:
                bundle.unread(f"Message {number}", str(error))
                continue
            # A passage from the middle of a message has only its heading to say whose words they are.
            sender, day = converted.metadata.get("from"), converted.metadata.get("date", "")[:10]
            bundle.part(", ".join(filter(None, (converted.title or f"Message {number}", sender, day))), converted)
    return bundle.finish()


def _converted(mail: _Mail) -> Converted:
    is_reply = bool(mail.answers_another or _REPLY.match(mail.subject)) and not _FORWARD.match(mail.subject)
    whole = "\n\n".join(_page_text(text, is_reply) if is_html else clean(text) for text, is_html in mail.bodies).strip()
    own = _without_history(whole) if is_reply else whole
    if lang.has("answers_below", own):  # They are typed into the history, where nothing sets them apart.
        own = whole
    stated = mail.people | {"Date": mail.date.isoformat(" ", "minutes") if mail.date else "", "Subject": mail.subject}
    heading = stated | {"Attachments": ", ".join(name for name, _ in mail.attachments)}
    with bundling() as bundle:
        bundle.text("\n".join(f"{name}: {one_line(clean(value))}" for name, value in heading.items() if value))
        bundle.text(own)
        for name, attached in mail.attachments:
            if isinstance(attached, _Mail):
                bundle.part(name, _converted(attached))
            elif can_read(name):
                bundle.file(name, attached)
            elif suffix_of(name) in PICTURES:
                bundle.unread(name, INSTALL_OCR)
    metadata = {name.lower(): value for name, value in stated.items()}
    return bundle.finish(mail.subject, metadata | {"quoted_history": "left out" if own != whole else ""})


def _page_text(markup: str, is_reply: bool) -> str:
    """In a reply, what is quoted gets the `>` that it has in plain text."""
    # The byte-order mark overrules the charset that the markup names, which is no longer its own.
    page = html.parse(storable(markup).encode("utf-8-sig"))
    for quote in page.findall(".//blockquote") if is_reply else []:
        is_cited = quote.get("type") == "cite" or "gmail_quote" in quote.get("class", "")
        if is_cited and page in quote.iterancestors():
            lines = _written(quote).splitlines()
            quote[:] = []
            quote.tag, quote.text = "pre", "\n".join(f"> {line}" for line in lines)
    return _written(page)


def _written(element: Element) -> str:
    builder = Builder()
    html.write_page(element, builder)
    return builder.finish(outline=False).text


def _without_history(text: str) -> str:
    """Quotations that are answered one by one stay, since "No" means nothing without its question."""
    if earlier := _EARLIER_HEADERS.search(text):
        text = text[: earlier.start()].rstrip() or text
    if not (quotes := list(_QUOTE.finditer(text))):
        return text
    before, after = text[: quotes[-1].start()], text[quotes[-1].end() :].strip()
    who_wrote = _WHO_WROTE.search(before, max(0, len(before) - 500))
    before = before[: who_wrote.start() if who_wrote else None].rstrip()
    is_last = not after or after.startswith("--")
    if before and (is_last or (who_wrote and len(quotes) == 1)):
        return f"{before}\n\n{after}".rstrip()
    return text


def _parse(content: bytes) -> EmailMessage:
    message = BytesParser(policy=email.policy.default).parsebytes(content.removeprefix(b"\xef\xbb\xbf").lstrip())
    if not any(name in message for name in ("From", "To", "Subject", "Date")):
        raise UnreadableDocument("The file is damaged, or is not mail: it has no sender or subject. Save it again.")
    return message


def _from_mime(message: EmailMessage) -> _Mail:
    people = {name: _header(message, name) for name in ("From", "To", "Cc")}
    date = getattr(message["Date"], "datetime", None)
    mail = _Mail(_header(message, "Subject"), people, date, "In-Reply-To" in message)
    for part in _leaves(message):
        kind, name = part.get_content_type(), part.get_filename("")
        is_attached = part.get_content_disposition() == "attachment"
        content = part.get_payload(decode=True)
        if kind == "message/rfc822" and isinstance(inner := part.get_payload(0), EmailMessage):
            mail.attachments.append((name or _header(inner, "Subject") or "Message", _from_mime(inner)))
        elif not isinstance(content, bytes) or kind.endswith("-signature"):
            continue
        elif kind in ("text/plain", "text/html") and not name:
            mail.bodies.append((_decoded(content, part.get_content_charset("")), kind == "text/html"))
        # A picture that the text shows by its id is a logo or a signature.
        elif is_attached or not (kind.startswith("image/") and "Content-ID" in part):
            mail.attachments.append((name or f"attachment{mimetypes.guess_extension(kind) or ''}", content))
    return mail


def _header(message: EmailMessage, name: str) -> str:
    """Read as free text, since the parser of addresses drops or fails on what it finds malformed."""
    values = (value for key, value in message.raw_items() if key.lower() == name.lower())
    raw = ", ".join(values).encode("utf-8", "surrogateescape")
    return str(email.policy.default.header_factory("Subject", one_line(_decoded(raw, "utf-8"))))


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    kind = part.get_content_type()
    if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        raise UnreadableDocument(_ENCRYPTED)
    if part.get_content_maintype() != "multipart":
        yield part
        return
    if not part.is_multipart():
        raise UnreadableDocument("The message is damaged: its parts are missing. Save it again.")
    inner = [each for each in part.iter_parts() if isinstance(each, EmailMessage)]
    if kind == "multipart/alternative":
        # The last is the richest. HTML keeps the tables and shows what is struck, which plain text does not.
        inner = [each for each in inner if each.is_multipart() or each.get_content_subtype() in ("plain", "html")][-1:]
    for each in inner:
        yield from _leaves(each)


def _decoded(content: bytes, charset: str) -> str:
    """Mail that says Latin-1 is in Windows-1252, which has the euro."""
    with suppress(LookupError, UnicodeError):
        return content.decode("cp1252" if charset == "iso-8859-1" else charset)
    return decode(content)


def _from_outlook(storage: Storage, header_bytes: int) -> _Mail:
    """The numbers are those of the properties in Microsoft's [MS-OXPROPS]."""
    values = Properties(storage, header_bytes)
    if _text(values, 0x001A).upper() == "IPM.NOTE.SMIME":
        raise UnreadableDocument(_ENCRYPTED)
    name, address = _text(values, 0x0C1A), _text(values, 0x5D01) or _text(values, 0x0C1F)
    sender = f"{name} <{address}>".strip() if "@" in address and address != name else name
    people = {"From": sender, "To": _text(values, 0x0E04), "Cc": _text(values, 0x0E03)}
    date = values.date_prop_value(0x0039) or values.date_prop_value(0x0E06)
    mail = _Mail(_text(values, 0x0037), people, date, bool(_text(values, 0x1042)))
    if markup := values.binary_prop_value(0x1013):
        mail.bodies.append((_decoded(markup, values.body_encoding), True))
    elif text := _text(values, 0x1000) or _text(values, 0x1013):
        mail.bodies.append((text, not _text(values, 0x1000)))
    elif values.str_prop_value(0x1000) is None and values.binary_prop_value(0x1009):
        raise UnreadableDocument("The message has its text only in Outlook's rich text. Save it as .eml or PDF.")
    for attachment in storage.iter_attachment_storages():
        about = Properties(attachment, 8)
        name = _text(about, 0x3707) or _text(about, 0x3704) or _text(about, 0x3001) or "attachment"
        is_logo = suffix_of(name) in PICTURES and (about.int_prop_value(0x3714) or 0) & 4
        if about.int_prop_value(0x3705) == 5:  # a message, stored like the one that holds it
            mail.attachments.append((name, _from_outlook(attachment.storages[0], header_bytes=24)))
        elif (content := about.binary_prop_value(0x3701)) and name.lower() == "smime.p7m":
            # A signed message keeps its text and attachments there, as MIME.
            signed = _from_mime(_parse(b"Subject:\n" + content))
            mail.bodies, mail.attachments = signed.bodies, signed.attachments
        elif content and not is_logo:
            mail.attachments.append((name, content))
    return mail


def _text(values: Properties, number: int) -> str:
    return (values.str_prop_value(number) or "").rstrip("\0")
