"""A reader for each type of data file."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from itertools import chain
from typing import Any

import numpy as np

from workbench import limits
from workbench.data.arrays import cell_text
from workbench.data.columns import Wanted
from workbench.data.headers import find_header
from workbench.data.objects import read_frame, read_stored
from workbench.data.sources import Contents, DataFile
from workbench.errors import InputError, Place
from workbench.files import decode, is_file, read_bytes
from workbench.quiet import ignoring_warnings


def read_file(source: DataFile, wanted: Wanted) -> Contents:
    if source.hint and not is_file(source.file):
        raise InputError(f"There is no file `{source.file}`. {source.hint.strip()}")
    content = read_bytes(source.file, limits.DATA_BYTES)
    suffix = next((suffix for suffix in _READERS if source.file.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(
            f"The type of `{source.file}` is not known. Data files end in {', '.join(_READERS)}."
        )
    for option, suffixes in _OPTIONS.items():
        if getattr(source, option) is not None and suffix not in suffixes:
            raise InputError(f"`{option}` is only for files that end in {', '.join(suffixes)}.")
    return _READERS[suffix](content, source, wanted)


@contextmanager
def _reading(source: DataFile, kind: str) -> Iterator[None]:
    """Libraries raise errors of every class on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"This cannot be read as {kind}: {reason}", Place(str(source.file))) from None


def _archive(content: bytes, source: DataFile) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > limits.DATA_BYTES:
        cause = f"Unpacked, the file is larger than the limit of {limits.DATA_BYTES // limits.MEGABYTE} MB."
        raise InputError(cause, Place(str(source.file)))
    return archive


def _read_delimited(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    from workbench.data.delimited import read_delimited

    return read_delimited(content, source, wanted)


def _read_json(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    place = Place(str(source.file))

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            names = [name for name, _ in pairs]
            raise InputError(f"`{max(mapping, key=names.count)}` is given twice.", place)
        return mapping

    with _reading(source, "JSON"):
        try:
            document = json.loads(decode(content, place.file), object_pairs_hook=without_repeats)
        except json.JSONDecodeError as error:
            line = Place(
                place.file,
                error.lineno,
                error.doc.split("\n")[error.lineno - 1],
                error.colno - 1,
                error.colno,
            )
            raise InputError(f"This is not valid JSON: {error.msg}.", line) from None
    if isinstance(document, dict):
        return read_stored(document.items(), wanted, place, parse_text=True)
    if isinstance(document, list) and set(map(type, document)) == {dict}:
        names = dict.fromkeys(chain.from_iterable(document))
        items = [(name, [record.get(name) for record in document]) for name in names]
        return replace(read_stored(items, wanted, place, parse_text=True), is_table=True)
    raise InputError(
        'JSON data is an object, as in {"y": [1, 2]}, or records, as in [{"y": 1}, {"y": 2}].', place
    )


def _read_zipped_json(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    with _reading(source, "a zip file"), _archive(content, source) as archive:
        names = [
            n for n in archive.namelist() if n.lower().endswith(".json") and not n.startswith("__MACOSX/")
        ]
        if len(names) != 1:
            raise InputError(
                f"Expected one JSON file inside, but there are {len(names)}.", Place(str(source.file))
            )
        unpacked = archive.read(names[0])
    return _read_json(unpacked, source, wanted)


def _read_npz(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    with _reading(source, "npz, whose arrays may not hold Python objects"):
        _archive(content, source).close()
        with np.load(BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
    return read_stored(arrays.items(), wanted, Place(str(source.file)))


def _read_parquet(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    import pandas as pd

    with _reading(source, "Parquet"):
        frame = pd.read_parquet(BytesIO(content))
    return replace(read_frame(frame, wanted, Place(str(source.file))), is_table=True)


def _read_xlsx(content: bytes, source: DataFile, wanted: Wanted) -> Contents:
    from workbench.data.tables import read_sheet

    place = Place(str(source.file))
    with _reading(source, "an xlsx workbook"):
        _archive(content, source).close()
        sheets = _sheets(content)
    if source.sheet is not None and source.sheet not in sheets:
        raise InputError(f"There is no sheet `{source.sheet}`. The sheets are {', '.join(sheets)}.", place)
    headers = {name: find_header(rows, wanted) for name, rows in sheets.items()}
    # Sheets are ranked by the names that they hold, and the first wins a tie.
    chosen = source.sheet or max(headers, key=lambda name: headers[name][0][:2])
    table = read_sheet(sheets[chosen], headers[chosen][1], source, wanted)
    if source.sheet is None and sum(map(bool, sheets.values())) > 1:
        notice = f"{place}: the sheet `{chosen}` is read. `sheet:` chooses another."
        return replace(table, notices=(notice, *table.notices))
    return table


def _sheets(content: bytes) -> dict[str, list[list[str]]]:
    """The text of each sheet, in rows of equal length. A formula counts as its stored result."""
    from openpyxl import load_workbook

    def text(value: Any, formula: Any) -> str:
        value = formula if value is None else value
        return (cell_text(value) or ("" if value in (None, "") else str(value))).strip()

    sheets = {}
    with ignoring_warnings():
        results, formulas = (
            load_workbook(BytesIO(content), read_only=True, data_only=only) for only in (True, False)
        )
        for sheet, twin in zip(results.worksheets, formulas.worksheets, strict=True):
            # The size that a file states can be wrong, and rows past it would be lost.
            sheet.reset_dimensions()
            twin.reset_dimensions()
            # A formula that no spreadsheet has computed has no result, and must not pass for a missing value.
            rows = [
                [
                    text(cell.value, formula if cell.data_type == "n" else None)
                    for cell, formula in zip(*pair, strict=True)
                ]
                for pair in zip(sheet.iter_rows(), twin.iter_rows(values_only=True), strict=True)
            ]
            while rows and not any(rows[-1]):
                rows.pop()
            width = max(map(len, rows), default=0)
            sheets[sheet.title] = [row + [""] * (width - len(row)) for row in rows]
    return sheets


_READERS: dict[str, Callable[[bytes, DataFile, Wanted], Contents]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".txt": _read_delimited,
    ".json": _read_json,
    ".json.zip": _read_zipped_json,
    ".xlsx": _read_xlsx,
    ".parquet": _read_parquet,
    ".npz": _read_npz,
}
_TEXT_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
_OPTIONS = {"sheet": (".xlsx",), "decimal": _TEXT_TABLES, "missing": _TEXT_TABLES}
