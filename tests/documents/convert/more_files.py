"""Small fictional files of mail, the older Office formats and electronic invoices."""

import lzma
import struct
from email.message import EmailMessage
from pathlib import Path

INVOICE = """<?xml version="1.0" encoding="UTF-8"?>
<fe:Facturae xmlns:fe="http://www.facturae.gob.es/formato" xmlns:ds="http://www.w3.org/2000/09/xmldsig#">
  <Seller><CorporateName>Almacén Muñoz SL</CorporateName><PostCode>08001</PostCode></Seller>
  <Items>{lines}</Items>
  <InvoiceTotal currencyID="EUR">121.50</InvoiceTotal>
  <AttachmentData>{attachment}</AttachmentData>
  <ds:Signature><ds:SignatureValue>c2lnbmVk</ds:SignatureValue></ds:Signature>
</fe:Facturae>
""".format(
    lines="".join(f"<Line><Item><Name>Caja {n}</Name></Item><Price>{n}.10</Price></Line>" for n in range(1, 31)),
    attachment="QUJD" * 200,
)


def sample(name):
    """Made from the `.fodt` or `.fodp` beside it with `soffice --headless --convert-to KIND`, then `xz`."""
    return lzma.decompress((Path(__file__).parent / "samples" / f"{name}.xz").read_bytes())


def mail(text="La vista es el jueves.", subject="Vista de Muñoz", html=None, attached=None):
    message = EmailMessage()
    message["From"], message["To"] = "Inés Roca <ines@example.com>", "luis@example.com"
    message["Subject"], message["Date"] = subject, "Tue, 03 Mar 2026 09:30:00 +0100"
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in (attached or {}).items():
        if isinstance(content, EmailMessage):
            message.add_attachment(content)
        else:
            message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


def mbox(*messages):
    return b"".join(b"From ines@example.com Tue Mar  3 09:30:00 2026\n" + bytes(each) + b"\n" for each in messages)


def outlook(values, attachments=(), header_bytes=32):
    """The streams and storages of a message or an attachment, from its properties by number."""
    tree, listing = {}, bytes(header_bytes)
    for number, value in values.items():
        if isinstance(value, int):
            listing += struct.pack("<HHIQ", 0x40 if value >> 32 else 3, number, 0, value)
            continue
        kind = {str: 0x1F, bytes: 0x102, dict: 0xD}[type(value)]
        tree[f"__substg1.0_{number:04X}{kind:04X}"] = value.encode("utf-16-le") if kind == 0x1F else value
        listing += struct.pack("<HHIQ", kind, number, 0, 0)
    for index, attachment in enumerate(attachments):
        tree[f"__attach_version1.0_#{index:08X}"] = outlook(attachment, header_bytes=8)
    return tree | {"__properties_version1.0": listing}


def compound_file(tree):
    """A compound file of at most 64 KB, whose streams are all under 4,096 bytes."""
    end, none = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small, small_chain = [], bytearray(), []

    def chain(table, count):
        start = len(table)
        table.extend([*range(start + 1, start + count), end])
        return start

    def add(name, node, sibling):
        entries.append(entry := {"name": name, "kind": 1, "sibling": sibling, "child": none, "start": end, "size": 0})
        index = len(entries) - 1
        if isinstance(node, dict):
            for inner in node.items():
                entry["child"] = add(*inner, entry["child"])
        else:
            count = len(node) // 64 + (len(node) % 64 > 0)
            entry.update(kind=2, start=chain(small_chain, count), size=len(node))
            small.extend(node.ljust(count * 64, b"\0"))
        return index

    def sectors(content):
        count = (len(content) + 511) // 512
        body.extend(content.ljust(count * 512, b"\0"))
        return chain(sector_chain, count)

    def table(numbers):
        return struct.pack(f"<{len(numbers)}I", *numbers)

    def packed(name, kind, sibling, child, start, size):
        name = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3I36xIQ", name, len(name), kind, 1, none, sibling, child, start, size)

    add("Root Entry", tree, none)
    body, sector_chain = bytearray(), [0xFFFFFFFD]
    entries[0].update(kind=5, start=sectors(small), size=len(small))
    small_table, directory = sectors(table(small_chain)), sectors(b"".join(packed(**each) for each in entries))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += table([0, 1, directory, 0, 4096, small_table, directory - small_table, end, 0, 0])
    return header.ljust(512, b"\xff") + table(sector_chain).ljust(512, b"\xff") + body


def msg(subject="Vista de Muñoz", text="La vista es el jueves.", attachments=()):
    sent = 134_170_002_000_000_000  # 3 March 2026, 08:30 UTC
    values = {0x37: subject, 0x39: sent, 0xC1A: "Inés Roca", 0xC1F: "ines@example.com", 0xE04: "Luis", 0x1000: text}
    return compound_file(outlook(values, attachments))
