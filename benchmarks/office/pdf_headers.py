"""Count the table headers that Legajo and liteparse find in the PDFs of SyllabusQA, and how many of them are real.

pip install liteparse
python benchmarks/office/pdf_headers.py FOLDER

A header counts on each page where it is found. The list of real ones is model-labelled.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from liteparse import LiteParse

from legajo.documents.convert import convert
from legajo.documents.convert.pdf_blocks import Table

# By the first two names of each.
REAL = {
    ("Requirement", "Contribution to Final Grade"),
    ("Week", "Monday"),
    ("Week", "CHAPTER"),
    ("Week", "Lecture"),
    ("Total Points", "Date"),
    ("Lecture", "Date"),
    ("Course Component", "Grade weightings"),
    ("Letter Grade", "A"),
    ("Activity", "% of Grade"),
    ("Date", "Topic"),
}


def ours(file: Path) -> Iterator[list[str]]:
    with patch.object(Table, "lines", autospec=True, side_effect=Table.lines) as written:
        convert(file.name, file.read_bytes())
    for call in written.call_args_list:
        table = call.args[0]
        if table.header and not table.is_continued:
            yield [cell.text for cell in table.header[0]]


def theirs(file: Path) -> Iterator[list[str]]:
    for page in LiteParse(ocr_enabled=False, extract_blocks=True, quiet=True).parse(str(file)).pages:
        for block in page.blocks or []:
            if block.kind == "table" and block.header:
                yield [cell.text for cell in block.header if cell.text]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    files = sorted(parser.parse_args().folder.glob("*.pdf"))
    print(f"{len(files)} files\n\n| reader | real headers | false headers |\n|---|--:|--:|")
    for name, read in {"Legajo": ours, "liteparse": theirs}.items():
        are_real = [tuple(header[:2]) in REAL for file in files for header in read(file)]
        print(f"| {name} | {are_real.count(True)} | {are_real.count(False)} |")


if __name__ == "__main__":
    main()
