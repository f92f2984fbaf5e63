"""Reads the new rows, and puts them under those of the training data."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from workbench import limits
from workbench.data.arrays import as_text
from workbench.data.columns import Column, Wanted
from workbench.data.joins import key_texts
from workbench.data.load import load_data
from workbench.data.sources import keyed_sources
from workbench.errors import InputError, Place, nearest
from workbench.language.cells import first_where, is_cellwise, is_missing, listing, show
from workbench.language.folding import Array
from workbench.language.labels import hint
from workbench.language.traversal import walk
from workbench.workflow.predict.clocks import as_dates, clock_of
from workbench.workflow.predict.series import is_series, sequence_columns
from workbench.workflow.predict.spellings import joined, respelled
from workbench.workflow.rebuilding.evaluator import Size
from workbench.workflow.rebuilding.reading import Reading
from workbench.workflow.step import Asked

STEPS = "steps"


@dataclass(frozen=True, eq=False)
class Stacked(Column):
    """A training column with new cells below it. `remark` follows the description of a new row."""

    old: Column | None = None
    new: Column | None = None
    remark: str = ""

    def describe_row(self, row: int) -> str:
        assert self.old is not None
        assert self.new is not None
        count = len(self.old.values)
        if row < count:
            return self.old.describe_row(row)
        return f"new {self.new.describe_row(row - count)}{self.remark}"


class NewRows:
    """`own` are the columns as the user gave them, and `supplied` those that the model reads, filled out.

    `absent` are the training columns that may have a value for each row, and that nothing supplies.
    `trained_counts` are the lengths of the training columns that grow. In a forecast of `every_outcome`,
    those of all the outcomes do.
    """

    def __init__(self, trained: Reading, asked: Asked, every_outcome: bool = True) -> None:
        self._trained, self._key = trained, asked.key
        training = trained.columns
        given, self.notes = self._load(asked)
        steps = None if STEPS in training else given.pop(STEPS, None)
        if steps is not None and steps.values.ndim:
            given[STEPS], steps = steps, None
        self.has_steps = steps is not None
        self.place = next((column.place for column in given.values()), Place("predict"))
        self.sizes: dict[Size, float] = {
            name: float(given.pop(name).values)
            for name in list(given)
            if name in trained.context.sizes
            and not given[name].values.ndim
            and given[name].values.dtype != object
        }
        self.trained_counts = self._training_rows(given, every_outcome and self.has_steps)
        self.trained_count = next(iter(self.trained_counts), None)
        self.own = self._as_rows(self._without_constants(given))
        if steps is not None:
            self._repeat(self._steps(steps))
        if not self.own:
            raise self._error(f"There are no new rows. Give columns, or ask for a forecast: `{STEPS}: 12`.")
        self.count = len(next(iter(self.own.values())).values)
        self.supplied = {name: column for name, column in self.own.items() if name in training}
        for name in sorted(self.supplied.keys() & trained.context.sizes.keys()):
            del self.supplied[name]
            self.notes.append(f"`{name}` is a size in the model, so the new column of that name is not used.")
        self.outcomes = {
            node.detail[0]
            for node in walk((v.node for v in trained.model.graph.observed), is_cellwise)
            if node.op == "data"
        }
        self.absent = [name for name in training if name not in self.supplied and self._has_rows(name)]
        self._carry_over()
        if steps is not None:
            self._continue_clocks()
        self.notes += [
            f"The new rows have no `{name}`{near}." for name in self.absent if (near := self._near(name))
        ]
        for name, column in self.supplied.items():
            self.supplied[name] = self._checked(name, column)

    def _checked(self, name: str, column: Column) -> Column:
        old, new = self._trained.columns[name].values, column.values
        if new.dtype.kind == "f" and old.dtype != object and np.isfinite(old[~is_missing(old)]).all():
            for cell in np.argwhere(np.isinf(new))[:1]:
                raise self._error(f"`{name}` is infinite in new {column.describe_row(cell[0])}.")
        return replace(column, values=respelled(new, old))

    def unseen(self, name: str) -> str | None:
        """Words for the first text in a new column that its training column lacks."""
        old, new = self._trained.columns[name].values, self.supplied[name]
        known = set(old.flat) - {None} if old.dtype == object and old.ndim == new.values.ndim == 1 else set()
        for row, label in enumerate(as_text(new.values).tolist()) if known else ():
            if label is not None and label not in known:
                where = f"in `{name}`, new {new.describe_row(row)}"
                return f"{show(label)} {where}, is not in the data.{hint(label, known)}"
        return None

    def _error(self, cause: str) -> InputError:
        return InputError(cause, key=self._key)

    def _load(self, asked: Asked) -> tuple[dict[str, Column], list[str]]:
        for _, source in keyed_sources(asked.value):
            if isinstance(source, int | float):
                raise self._error(
                    f"`predict` takes new rows, as `data` does. To forecast, write `{{{STEPS}: 12}}`."
                )
        hidden = [variable.name for variable in self._trained.model.graph.latents]
        training = self._trained.columns
        wanted = Wanted(
            frozenset([*training, *hidden]),
            numbers=frozenset(name for name, column in training.items() if column.values.dtype != object),
            is_sequence=self._trained.model.outline.wanted(None).is_sequence,
        )
        try:
            dataset = load_data(asked.value, wanted, usual=self._trained.model.file_options)
        except InputError as error:
            raise InputError(error.cause, error.place, (*self._key, *error.key[1:])) from None
        return dict(dataset.columns), list(dataset.notices)

    def _training_rows(self, given: Mapping[str, Column], every_outcome: bool) -> list[int]:
        """There are none if the training data is one case, such as a count of heads, with no axis of rows."""
        training, observed = self._trained.columns, self._trained.model.graph.observed
        lengths = [
            len(training[name].values)
            for name, column in given.items()
            if name in training and training[name].values.ndim >= max(column.values.ndim, 1)
        ]
        outcomes = [
            next((n.shape[0] for n in walk([v.node], is_cellwise) if n.op == "data" and n.ndim), None)
            for v in observed
            if v.node.ndim > v.law.distribution.event_ndim or is_series(v.law)
        ]
        candidates = [n for n in lengths if n in outcomes] or lengths or [n for n in outcomes if n]
        return list(dict.fromkeys([*candidates[:1], *(n for n in outcomes if n and every_outcome)]))

    def _has_rows(self, name: str) -> bool:
        if self.trained_count is None:
            return name in self.outcomes
        return self._trained.columns[name].values.shape[:1] in [(n,) for n in self.trained_counts]

    def _are_alike(self, name: str, other: str) -> bool:
        """Whether two training columns have the same rows."""
        columns = self._trained.columns
        return columns[name].values.shape[:1] == columns[other].values.shape[:1]

    def _cell_ndim(self, name: str, column: Column) -> int:
        if name not in self._trained.columns:
            return max(column.values.ndim - 1, 0)
        ndim = self._trained.columns[name].values.ndim
        return ndim if self.trained_count is None else max(ndim - 1, 0)

    def _without_constants(self, given: dict[str, Column]) -> dict[str, Column]:
        """What has no rows may be given again, as it is in a file of data for Stan."""
        for name, old in self._trained.columns.items() if self.trained_count is not None else ():
            if name not in given or self._has_rows(name):
                continue
            if np.array_equal(given[name].values, old.values) and len(given) > 1:
                del given[name]
            elif old.values.ndim:
                raise self._error(
                    f"`{name}` has {len(old.values)} values in the training data, and not one for each of "
                    f"its {self.trained_count} rows, so it carries over and cannot be changed."
                )
        return given

    def _as_rows(self, given: Mapping[str, Column]) -> dict[str, Column]:
        """A single value stands for every row."""
        lengths = {n: len(c.values) for n, c in given.items() if c.values.ndim > self._cell_ndim(n, c)}
        used = {name: length for name, length in lengths.items() if name in self._trained.columns} or lengths
        first, count = next(iter(used.items()), ("", 1))
        for name, length in used.items():
            if length != count:
                raise self._error(f"The new `{first}` has {count} rows, but the new `{name}` has {length}.")
        self._check_count(count)
        if uneven := [name for name, length in lengths.items() if length != count]:
            self.notes.append(
                f"{listing(uneven)}: not used by the model, nor of the rows' length, so left out."
            )
        return {
            name: c if name in lengths else Column(np.repeat(c.values[None], count, 0), c.place)
            for name, c in given.items()
            if name not in uneven
        }

    def _check_count(self, count: int) -> None:
        if not 1 <= count <= limits.NEW_ROWS:
            raise self._error(
                f"There are {count:,} new rows, and `predict` takes 1 to {limits.NEW_ROWS:,} at a time."
            )

    def _steps(self, steps: Column) -> int:
        count = steps.values.item()
        if isinstance(count, bool) or not isinstance(count, int | float) or not count >= 1 or count % 1:
            raise self._error(f"`{STEPS}` must be a whole number from 1 on, but is {show(count)}.")
        return int(count)

    def _repeat(self, steps: int) -> None:
        """Each given row, or else each sequence of the training data, goes on for so many steps."""
        training = self._trained.columns
        count = len(next(iter(self.own.values())).values) if self.own else 1
        keys = [name for name in sequence_columns(self._trained) if name not in self.own]
        if len({len(training[name].values) for name in keys}) > 1:
            raise self._error(f"{listing(keys)} differ in length, so give the sequences to forecast as rows.")
        cases = list(zip(*(training[name].values.tolist() for name in keys), strict=True)) or [()]
        firsts = sorted({case: row for row, case in reversed(list(enumerate(cases)))}.values())
        self._check_count(len(firsts) * count * steps)
        sequence, row, step = np.array(list(product(firsts, range(count), range(1, steps + 1)))).T
        label = "step" if "step" not in {**training, **self.own} else "steps_ahead"
        self._ahead = step
        self.own = {
            **{name: Column(training[name].values[sequence], self.place) for name in keys},
            **{name: Column(column.values[row], column.place) for name, column in self.own.items()},
            label: Column(step, self.place),
        }

    def _supply(self, name: str, values: Array) -> None:
        self.supplied[name] = Column(values, self.place)
        if name in self.absent:
            self.absent.remove(name)

    def _continue_clocks(self) -> None:
        """A column that rises evenly in the training data goes on. So do dates that the model ignores."""
        training = self._trained.columns
        order = self._trained.model.file_options.get("dates")
        columns = {name: training[name].values for name in self.absent if name not in self.outcomes} | {
            name: as_dates(column.values, order)
            for name, column in self._trained.model.columns.items()
            if name not in {*training, *self.own}
            and column.values.dtype == object
            and column.values.shape == (self.trained_count,)
        }
        for name, values in columns.items():
            if (clock := clock_of(values)) is None:
                continue
            count = len(values)
            keys = [key for key in sequence_columns(self._trained) if len(training[key].values) == count]
            old = key_texts(training, keys, "the data") if keys else [""] * count
            new = key_texts(self.supplied, keys, "the new rows") if keys else [""] * self.count
            if (times := clock.after(old, new, self._ahead)) is not None:
                self.own[name] = Column(times, self.place)
                if name in training:
                    self._supply(name, times)
                self.notes.append(f"`{name}` goes on {clock.pace}, as in the training data.")

    def _tables(self, name: str) -> Iterator[tuple[Sequence[str], Mapping[str, Column]]]:
        """Keys, and tables in which they may settle the column."""
        training = self._trained.columns
        if (origin := training[name].origin) is not None:
            yield origin.on, origin.columns
        for key in self._trained.context.keys:
            if key != name and key in training and self._are_alike(key, name):
                yield (key,), training

    def _carry_over(self) -> None:
        """A column with one value for each group of the training data keeps it for the groups that recur."""
        known, is_changed = self.own | self.supplied, self.trained_count is not None
        while is_changed:
            is_changed = False
            for name in self._trained.columns:
                if name in self.outcomes or not self._has_rows(name):
                    continue
                for keys, table in self._tables(name):
                    if (filled := _looked_up(name, keys, table, known)) is not None:
                        self._supply(name, filled)
                        known[name], is_changed = self.supplied[name], True
                        self.notes.append(f"`{name}` is carried over for each known {listing(keys)}.")

    def stacked(self, whole: Collection[str] = (), blank: Collection[str] = ()) -> dict[str, Column]:
        """All the model's data. `whole` are absent columns that have no rows, and `blank` are left out."""
        columns = dict(self._trained.columns)
        for name in (*self.supplied, *(name for name in self.absent if name not in whole)):
            old = columns[name]
            if self.trained_count is None or not old.values.ndim:
                old = Column(np.repeat(old.values[None], self.trained_count or 1, 0), old.place)
            new, remark = self.supplied.get(name), ""
            if new is None or name in blank:
                new = Column(np.full((self.count, *old.values.shape[1:]), np.nan), self.place)
                remark = f", where there is no such column{self._near(name)}"
            if new.values.shape[1:] != old.values.shape[1:]:
                raise self._error(
                    f"Each row of `{name}` has shape {old.values.shape[1:]} in the training data, but "
                    f"{new.values.shape[1:]} in the new rows."
                )
            columns[name] = Stacked(
                joined(old.values, new.values), new.place, old=old, new=new, remark=remark
            )
        return columns

    def _near(self, name: str) -> str:
        near = nearest(name, sorted(self.own.keys() - self.supplied.keys()))
        return "" if near is None else f" (there is `{near}`)"


def _looked_up(
    name: str, keys: Sequence[str], table: Mapping[str, Column], known: Mapping[str, Column]
) -> Array | None:
    """The new column with gaps filled from the table, if the keys settle it and that fills any."""
    values = table[name].values
    is_gap = is_missing(known[name].values) if name in known else np.True_
    if not is_gap.any() or any(key not in known or is_missing(known[key].values).any() for key in keys):
        return None
    cases = key_texts(table, keys, "the data")
    row_of = {case: row for row, case in enumerate(cases)}
    if first_where(values != values[[row_of[case] for case in cases]]) is not None:
        return None
    rows = np.array([row_of.get(case, -1) for case in key_texts(known, keys, "the new rows")])
    is_filled = is_gap & (rows >= 0).reshape(-1, *[1] * (values.ndim - 1))
    if not is_filled.any():
        return None
    own = known[name].values if name in known else np.full((len(rows), *values.shape[1:]), np.nan)
    both = joined(values[rows], own)
    return np.where(is_filled, both[: len(rows)], both[len(rows) :])
