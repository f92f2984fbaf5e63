"""The ways to say where data is: a file with its options, values that replace others, or a list."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from workbench import limits
from workbench.choices import keyed
from workbench.data.columns import Column
from workbench.data.dates import DateOrder
from workbench.data.spellings import Mark
from workbench.errors import InputError, Key, Place
from workbench.schema import Schema


def _texts(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    return [str(item) if type(item) in (int, float) else item for item in items]


def _names(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError("it should pair headers with names, as in `{Radon level: radon}`")
    return dict(zip(_texts(list(value)), _texts(list(value.values())), strict=True))


def _conditions(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError("it should pair columns with the values to keep, as in `{symbol: IBM}`")
    return {
        str(name): list(kept) if isinstance(kept, list | tuple) else [kept] for name, kept in value.items()
    }


def _all_or_some(value: Any) -> Any:
    return value if isinstance(value, bool) else _texts(value)


class DataFile(Schema):
    """A file and how to read it."""

    file: Path
    """CSV, TSV, JSON, xlsx, Parquet or npz. The path counts from the config's folder."""
    on: Annotated[tuple[str, ...], BeforeValidator(_texts)] = ()
    """The column, or columns, by which it joins the other sources."""
    sheet: Annotated[str, BeforeValidator(str)] | None = None
    """The sheet of a workbook. By default, the first visible one with the most names that the model needs."""
    decimal: Mark | None = None
    """The decimal mark, for a column such as `1,234` that reads both ways."""
    missing: Annotated[tuple[str, ...], BeforeValidator(_texts)] | None = None
    """Spellings of a missing value, as in `[-999]`."""
    columns: Annotated[dict[str, str], BeforeValidator(_names)] = Field(default_factory=dict)
    """Pairs a header with the model's name for it."""
    where: Annotated[dict[str, Any], BeforeValidator(_conditions)] = Field(default_factory=dict)
    """Keeps only the rows in which each of these columns has the value, or one of the values, given."""
    complete: Annotated[bool | tuple[str, ...], BeforeValidator(_all_or_some)] = False
    """Leaves out the rows with a missing cell in these columns or, if `true`, in any that the model uses.
    Columns that are joined to this file count too."""
    dates: DateOrder | None = None
    """The order in a column such as `01/02/2024`. `text` keeps dates as they are typed."""
    percent: Literal["fraction", "number"] | None = None
    """`fraction` reads `12%` as 0.12, and `number` as 12."""
    order: dict[str, Any] = Field(default_factory=dict)
    """A column's labels from lowest to highest, as in `{dose: [low, high]}`. Inline data takes it too."""
    hint: str = ""
    """Text to show if the file is absent, such as where to get it."""


@dataclass(frozen=True)
class Contents:
    """What one source holds. A table's names come from a header, and all its columns have the same rows."""

    columns: dict[str, Column]
    notices: tuple[str, ...] = ()
    is_table: bool = False
    layouts: tuple[str, ...] = ()


def names_file(source: Any) -> bool:
    """Whether `source` is a path or `{file: path, ...}`."""
    return isinstance(source.get("file") if isinstance(source, Mapping) else source, str | Path)


def is_replacement(source: Any) -> bool:
    """Whether `source` is `{replace: {name: value}}`, whose values override those of other sources."""
    return isinstance(source, Mapping) and len(source) == 1 and isinstance(source.get("replace"), Mapping)


def keyed_sources(data: Any, name: str = "data") -> list[tuple[Key, Any]]:
    """Each source of `data`, with the key at which it stands in a config."""
    return keyed(data, (name,))


def require_cells(count: int, file: str | Path) -> None:
    if count > limits.DATA_CELLS:
        cause = f"The file holds {count:,} values, and the limit is {limits.DATA_CELLS:,}."
        raise InputError(cause, Place(str(file)))
