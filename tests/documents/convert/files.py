"""Small fictional files of each format."""

import io
import zipfile

import xlsxwriter

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def links(**targets):
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    items = (f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return f"<Relationships>{''.join(items)}</Relationships>"


def docx(body, prolog="", files=None, **parts):
    """`parts` are Word's own, by kind. `files` are any others: for each kind, a name and the content."""
    files = files or {}
    targets = {kind: f"{kind}.xml" for kind in parts} | {kind: name for kind, (name, _) in files.items()}
    return zipped(
        {
            "_rels/.rels": links(officeDocument="word/document.xml"),
            "word/_rels/document.xml.rels": links(**targets),
            **{f"word/{name}": content for name, content in files.values()},
            "word/document.xml": f"{prolog}<w:document {WORD}><w:body>{body}</w:body></w:document>",
            **{f"word/{kind}.xml": f"<w:{kind} {WORD}>{xml}</w:{kind}>" for kind, xml in parts.items()},
        }
    )


def paragraph(text, style=""):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}<w:r><w:t>{text}</w:t></w:r></w:p>"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def xlsx(fill):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yyyy"}) as book:
        fill(book)
    return buffer.getvalue()


def sheet(rows, bold=()):
    def fill(book):
        page = book.add_worksheet("Data")
        for index, row in enumerate(rows):
            page.write_row(index, 0, row, book.add_format({"bold": True}) if index in bold else None)

    return xlsx(fill)


def ods(rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def column(lines, left=72, top=720, size=10):
    """Lines drawn one under another in Courier, whose letters are 0.6 of the size wide."""
    return "".join(draw(line, left, top - 1.2 * size * index, size) for index, line in enumerate(lines) if line)


def draw(text, x, y, size=10, turn="1 0 0 1"):
    return f"BT /F {size} Tf {turn} {x} {y} Tm <{text.encode('cp1252').hex()}> Tj ET\n"


PICTURE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def pdf(pages, bookmarks=(), title="", trailer=""):
    """`pages` are content streams, and `bookmarks` pairs of a title and a page index."""
    first_mark = 6 + 2 * len(pages)
    kids = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
        f"<</First {first_mark} 0 R>>" if bookmarks else "<<>>",
        f"<</Title({title})>>",
    ]
    for stream in pages:
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<<{page}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    for index, (name, page) in enumerate(bookmarks, 1):
        following = f"/Next {first_mark + index} 0 R" if index < len(bookmarks) else ""
        objects.append(f"<</Title({name})/Parent 4 0 R/Dest[{6 + 2 * page} 0 R/Fit]{following}>>")
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer<</Size {size}/Root 1 0 R/Info 5 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    return f"{text}xref\n0 {size}\n{table}{end}".encode("latin-1")


def outline(converted):
    return [(heading.level, heading.title) for heading in converted.headings]


def lines(converted):
    return [line for line in converted.text.split("\n") if line]
