"""Reading every source of a model's data, and merging them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench import limits
from workbench.data.columns import Column, Dataset, Wanted
from workbench.data.filters import completed, filtered, require_named
from workbench.data.formats import applies, read_file
from workbench.data.headers import rename, respell
from workbench.data.joins import join
from workbench.data.meanings import interpret
from workbench.data.objects import read_object
from workbench.data.orders import in_stated_order, with_checked_order, without_orders
from workbench.data.sources import Contents, DataFile, is_replacement, keyed_sources, names_file
from workbench.errors import InputError, Key
from workbench.files import locate

type Remembered = dict[tuple[str, Wanted], tuple[Contents, int]]
"""What files hold, and their sizes."""
_remembered: ContextVar[Remembered | None] = ContextVar("remembered", default=None)


@contextmanager
def remembering(files: Remembered) -> Iterator[None]:
    """Within this, a file that is in `files` is not read again."""
    token = _remembered.set(files)
    try:
        yield
    finally:
        _remembered.reset(token)


def load_data(
    data: Any, wanted: Wanted, base: Path | None = None, usual: Mapping[str, Any] | None = None
) -> Dataset:
    """Read a mapping, a DataFrame, a path from `base`, `{file: ..., on: ...}`, or a list of these.

    `usual` are the `options` of earlier data, which hold where these files give none of their own.
    """
    if isinstance(data, Dataset):
        return data
    sources = dict(keyed_sources(data))
    files = {key: _data_file(source, key, base) for key, source in sources.items() if names_file(source)}
    joined = {key: file for key, file in files.items() if file.on}
    if joined:
        wanted = replace(wanted, required=wanted.required.union(*(file.on for file in joined.values())))
    contents: dict[Key, Contents] = {}
    orders: dict[Key, Mapping[str, Any]] = {key: file.order for key, file in files.items()}
    for key, source in sources.items():
        with _blaming(key):
            if key in files:
                files[key], contents[key] = _read(files[key], wanted, usual or {})
            else:
                values, orders[key] = without_orders(source["replace"] if is_replacement(source) else source)
                contents[key] = read_object(values, wanted)

    replacements = [contents.pop(key) for key, source in sources.items() if is_replacement(source)]
    exact = {name for part in (*contents.values(), *replacements) for name in part.columns}
    join_keys = {name for file in joined.values() for name in file.on}
    for key, part in contents.items():
        if part.is_table:
            with _blaming(key):
                names = (wanted.required - exact) | join_keys
                contents[key] = respell(part, names, wanted.required | wanted.optional)
    merged = _merged(contents, files, wanted)
    columns, notices = merged.columns, list(merged.notices)
    for part in (interpret(part, wanted, None) for part in replacements):
        columns |= part.columns
        notices += part.notices
    for key, stated in orders.items():
        with _blaming(key):
            columns |= in_stated_order(columns, stated)
    for name in sorted(columns.keys() & (wanted.required | wanted.optional)):
        columns[name], own = with_checked_order(name, columns[name])
        notices += own
    options = _lasting_options(file for file in files.values() if not file.on)
    return Dataset(columns, tuple(notices), merged.layouts, options)


def _merged(contents: Mapping[Key, Contents], files: Mapping[Key, DataFile], wanted: Wanted) -> Contents:
    """The chosen rows of each source, with the files that have a key joined to them."""
    joined = {key for key, file in files.items() if file.on}
    columns: dict[str, Column] = {}
    homes: dict[str, Key] = {}  # the source whose rows each column has
    notices: list[str] = []
    layouts: list[str] = []

    def rows_of(home: Key) -> dict[str, Column]:
        return {name: columns[name] for name in homes if homes[name] == home}

    for key, part in sorted(contents.items(), key=lambda item: item[0] in joined):
        with _blaming(key):
            part = filtered(part, wanted, files[key]) if key in files else interpret(part, wanted, None)
            if key in joined:
                part = join(columns, part, files[key])
            _merge(columns, part.columns)
        notices += part.notices
        layouts += part.layouts
        home = homes[files[key].on[0]] if key in joined else key
        homes |= dict.fromkeys(part.columns, home)
        if key in joined and home in files:
            with _blaming(home):
                rows = completed(Contents(rows_of(home)), wanted, files[home])
            columns |= rows.columns
            notices += rows.notices
    for key, file in files.items():
        with _blaming(key):
            require_named(Contents(contents[key].columns | rows_of(key)), file)
    return Contents(columns, tuple(notices), layouts=tuple(layouts))


def _read(file: DataFile, wanted: Wanted, usual: Mapping[str, Any]) -> tuple[DataFile, Contents]:
    """The file with the options that hold for it, and what it holds."""
    inherited = {name: value for name, value in usual.items() if name not in file.model_fields_set}
    file = file.model_copy(update={name: value for name, value in inherited.items() if applies(name, file)})
    headers = wanted.required.union(file.columns, file.columns.values())
    table = _read_once(file, replace(wanted, required=headers))
    return file, rename(table, file.columns, wanted, may_lack=bool(usual))


def _read_once(file: DataFile, wanted: Wanted) -> Contents:
    if (files := _remembered.get()) is None:
        return read_file(file, wanted)
    if (key := (repr(file), wanted)) not in files:
        contents = read_file(file, wanted)
        files[key] = contents, sum(column.values.nbytes for column in contents.columns.values())
        while len(files) > 1 and sum(size for _, size in files.values()) > limits.DATA_BYTES / 4:
            del files[next(iter(files))]
    return files[key][0]


def _lasting_options(files: Iterable[DataFile]) -> dict[str, Any]:
    """Not `decimal`: new rows are often typed by hand, and 1.234 would then be misread."""
    options: dict[str, Any] = {}
    for file in files:
        options = file.model_dump(include={"missing", "dates", "percent"}, exclude_none=True) | options
        if file.columns:
            options["columns"] = file.columns | options.get("columns", {})
    return options


def _data_file(source: Any, key: Key, base: Path | None) -> DataFile:
    file = DataFile.parse(dict(source) if isinstance(source, Mapping) else {"file": source}, key)
    return file.model_copy(update={"file": locate(file.file, base)})


@contextmanager
def _blaming(key: Key) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.place, key) from None


def _merge(columns: dict[str, Column], new: Mapping[str, Column]) -> None:
    for name, column in new.items():
        if name in columns:
            raise InputError(
                f"Two sources supply `{name}`: {columns[name].place} and {column.place}. "
                f"Rename one, or if it is a key, join the file with `{{file: ..., on: {name}}}`."
            )
        columns[name] = column
