"""CSV and TSV."""

from legajo.knowledge.converters.converted import Builder, Converted
from legajo.knowledge.converters.tables import read_rows, table_text


def read(content: bytes) -> Converted:
    builder = Builder()
    builder.paragraph(table_text(read_rows(content)))
    return builder.finish(outline=False)
