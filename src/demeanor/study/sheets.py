"""Reading a table that someone saved from a spreadsheet."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path

from demeanor.errors import InputError

MAX_FILE_BYTES = 5_000_000
BACKSLASHES = " In a study file, write a path with / or put it in single quotes."
_HEADER_WITHIN = 20


def read_bytes(path: Path) -> bytes:
    """Any file that users give."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}.{'' if str(path).isprintable() else BACKSLASHES}"
        ) from None


def read_text(path: Path) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := TextIOWrapper(BytesIO(read_bytes(path)), "utf-8-sig").read()):
            return text
    raise InputError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.")


def read_sheet(path: Path, columns: Mapping[str, Sequence[str]]) -> list[tuple[int, dict[str, str]]]:
    """Each row that is not empty, with its number. `columns` gives each column's headings, the best first.

    The header is the first row that names every column, whatever the separator and the letter case.
    """
    text = read_text(path)
    for separator in ",;\t|":
        try:
            rows = list(csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file: {error}.") from None
        rows = [[" ".join(cell.split()) for cell in row] for row in rows]
        for start, header in enumerate(rows[:_HEADER_WITHIN], 1):
            headings = [cell.lower() for cell in header]
            at = {name: headings.index(x) for name, known in columns.items() for x in known[::-1] if x in headings}
            if len(at) == len(columns):
                if list(csv.reader(StringIO(text + "\n\n"), delimiter=separator, skipinitialspace=True))[-1]:
                    raise InputError(f"{path}, row {len(rows)}: a quotation mark opens a cell and never closes it.")
                return [
                    (number, _cells(path, number, row, at, len(header)))
                    for number, row in enumerate(rows[start:], start + 1)
                    if any(row) and row != header
                ]
    raise InputError(f"{path} needs a header row with the columns {', '.join(columns)}.")


def _cells(path: Path, number: int, row: list[str], at: Mapping[str, int], width: int) -> dict[str, str]:
    if any(row[width:]):
        raise InputError(f"{path}, row {number}: it has more cells than the header. Quote any that hold the separator.")
    return {name: row[index] if index < len(row) else "" for name, index in at.items()}


def parse_number(text: str) -> float:
    """Takes a decimal comma and a percent sign. Raises ValueError."""
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)? ?%?", text, re.IGNORECASE):
        raise ValueError(text)
    return float(text.rstrip(" %").replace(",", ".")) / (100 if text.endswith("%") else 1)
