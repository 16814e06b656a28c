"""What calamine does not tell of a workbook, and only its XML does."""

import re
import zipfile
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree import ElementTree

Span = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_ods(file: BinaryIO) -> bool:
    return "content.xml" in _parts(file)


def merged_in_ods(file: BinaryIO, sheet: str) -> list[Span]:
    def count(element: ElementTree.Element, what: str) -> int:
        return max(int(element.get(f"{_ODS}number-{what}", 1)), 1)

    if b"-spanned=" not in (content := zipfile.Path(file, "content.xml").read_bytes()):
        return []
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    table = next(table for table in tables if table.get(f"{_ODS}name") == sheet)
    spans, upper = [], 0
    for row in table.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                spans.append(((upper, left), (upper + height - 1, left + width - 1)))
            left += count(cell, "columns-repeated")
        upper += count(row, "rows-repeated")
    return spans


def percent_cells(file: BinaryIO, sheet: str) -> Iterator[tuple[int, int]]:
    """The cells of an xlsx sheet that are shown as percentages."""
    if not {"xl/styles.xml", "xl/workbook.xml"} <= _parts(file):
        return
    folder = zipfile.Path(file, "xl/")

    def elements(part: str, path: str) -> list[dict[str, str]]:
        found = ElementTree.fromstring((folder / part).read_bytes()).iterfind(path)
        return [{re.sub("{.*}", "", k): v for k, v in each.items()} for each in found]

    codes = {"9": "%", "10": "%"}  # built in
    codes |= {f["numFmtId"]: f["formatCode"] for f in elements("styles.xml", "*/{*}numFmt")}
    percent = {key for key, code in codes.items() if "%" in re.sub(r'".*?"|\\.', "", code)}
    styles = enumerate(elements("styles.xml", "{*}cellXfs/{*}xf"))
    if not (numbers := [str(i) for i, style in styles if style.get("numFmtId") in percent]):
        return
    from openpyxl.utils import coordinate_to_tuple

    links = {s["name"]: s["id"] for s in elements("workbook.xml", "{*}sheets/{*}sheet")}
    parts = {r["Id"]: r["Target"] for r in elements("_rels/workbook.xml.rels", "*")}
    text = (folder / parts[links[sheet]].removeprefix("/xl/")).read_bytes().decode()
    for name in re.findall(
        rf'<(?:\w+:)?c(?=[^>]* s="(?:{"|".join(numbers)})")[^>]* r="(\w+)', text
    ):
        row, column = coordinate_to_tuple(name)
        yield row - 1, column - 1


def _parts(file: BinaryIO) -> set[str]:
    return set(zipfile.ZipFile(file).namelist() if zipfile.is_zipfile(file) else ())
