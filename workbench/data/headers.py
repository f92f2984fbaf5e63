"""Finding a table's header among its first rows, and matching its names to the model's."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from workbench.data.columns import Wanted
from workbench.data.sources import Contents
from workbench.data.spellings import folded, is_number
from workbench.errors import InputError, did_you_mean

SEARCHED_ROWS = 100


def is_wanted(name: str, wanted: Wanted) -> bool:
    return name in wanted.optional or folded(name) in map(folded, wanted.required)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[tuple[int, ...], int]:
    """How good a header the rows have, to compare with other readings of the file, and its position.

    It is a row with wanted names, or else the first row of full width.
    """
    filled = [list(filter(None, row)) for row in rows[:SEARCHED_ROWS]]
    if named := _named_row(rows, filled, wanted):
        return (1, len(named.names), named.width), named.position
    widths = Counter(len(row) for row in filled if row)
    if not widths:
        return (), 0
    ((width, count),) = widths.most_common(1)
    # A table written with its index has one name fewer than it has columns.
    position = next(i for i, row in enumerate(filled) if row and len(row) + (not rows[i][0]) >= width)
    # Under the header of a single column, decimal commas would pass for separators.
    is_split = position > 0 and all(map(is_number, filled[position]))
    return (0, width > 1 and not is_split, count * (not is_split), width), position


class _Candidate(NamedTuple):
    position: int
    names: set[str]
    width: int
    is_text: bool

    def gives_way_to(self, later: "_Candidate", is_apart: bool) -> bool:
        """A label such as `y` in a table's own rows must not make a header of that row."""
        if self.width == 1 or (is_apart and later.width > self.width):
            return later.rank > self.rank
        is_setting = self.width == 2 and not self.is_text
        is_unlike = is_apart or is_setting or later.width > self.width
        return is_unlike and later.rank > self.rank and not later.names <= self.names

    @property
    def rank(self) -> tuple[int, bool, int]:
        return len(self.names), self.is_text, self.width


def _named_row(rows: Sequence[Sequence[str]], filled: list[list[str]], wanted: Wanted) -> _Candidate | None:
    required = set(map(folded, wanted.required))
    best, best_rank, widest = None, (0, False, 0), 0
    for position, row in enumerate(filled):
        # The column of an index has no name.
        width = len(row) + (bool(row) and not rows[position][0])
        may_win = best is None or best_rank < (len(required), True, width)
        if may_win and (
            (names := required.intersection(map(folded, row))) or not wanted.optional.isdisjoint(row)
        ):
            own = _Candidate(position, names, width, not any(map(is_number, row)))
            is_apart = position > 0 and not filled[position - 1]
            if (own.is_text or len(row) > widest) and (best is None or best.gives_way_to(own, is_apart)):
                best, best_rank = own, own.rank
        widest = max(widest, len(row))
    return best


def header_for(name: str, table: Contents) -> str | None:
    """The one that is `name`, or that alone differs from it only in spelling."""
    found = [other for other in table.columns if folded(other) == folded(name)]
    return name if name in found else found[0] if len(found) == 1 else None


def no_such_column(option: str, table: Contents, *names: str) -> InputError:
    hint = next(filter(None, (did_you_mean(name, table.columns) for name in names)), None)
    listed = f" It has {', '.join(list(table.columns)[:30])}."
    return InputError(f"`{option}` names `{names[0]}`, but the data has no such column.{hint or listed}")


def rename(table: Contents, pairs: Mapping[str, str], wanted: Wanted, may_lack: bool) -> Contents:
    """Each pair is a header and the model's name for it, or else those two the other way round."""
    names: dict[str, str] = {}
    used = wanted.required | wanted.optional
    for old, new in pairs.items():
        if new not in used and (old in used or (header_for(new, table) and not header_for(old, table))):
            old, new = new, old
        if (found := header_for(old, table)) is None:
            if may_lack:
                continue
            raise no_such_column("columns", table, old, new)
        if found in names or new in names.values():
            raise InputError(f"`columns` pairs `{found if found in names else new}` with two names.")
        names[found] = new
    notices = [
        f"{column.place}: the column `{name}` is left out, since `columns` gives its name to another."
        for name, column in table.columns.items()
        if name not in names and name in names.values()
    ]
    columns = {name: column for name, column in table.columns.items() if name not in names}
    columns |= {new: table.columns[old] for old, new in names.items()}
    return replace(table, columns=columns, notices=(*table.notices, *notices))


def respell(table: Contents, names: Collection[str], taken: Collection[str]) -> Contents:
    """Let a column such as `Log Radon` serve for `log_radon`, unless its own name is `taken`."""
    renamed: dict[str, str] = {}
    notices = list(table.notices)
    for name in sorted(set(names) - set(table.columns)):
        found = [other for other in table.columns if other not in taken and folded(other) == folded(name)]
        if not found:
            continue
        place = table.columns[found[0]].place
        if len(found) > 1:
            raise InputError(f"Both `{found[0]}` and `{found[1]}` could be `{name}`. Rename one.", place)
        if renamed.setdefault(found[0], name) != name:
            raise InputError(f"`{found[0]}` could be `{renamed[found[0]]}` or `{name}`. Rename it.", place)
        notices.append(f"{place}: the column `{found[0]}` is read as `{name}`.")
    columns = {renamed.get(name, name): column for name, column in table.columns.items()}
    return replace(table, columns=columns, notices=tuple(notices))
