"""Which key goes along which axis of which panel. Nothing is ever averaged over a key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod

import numpy as np

from workbench.language.folding import Array
from workbench.report.formats import listing, shorten
from workbench.report.palette import COLOURS
from workbench.report.sweep.contests import contests
from workbench.report.sweep.factors import Factor
from workbench.report.sweep.tabled import Grid
from workbench.report.sweep.wishes import Wishes

MOST_SLICES = 6
MOST_PANELS = 16
MOST_MAPS = 4
MOST_LINES = len(COLOURS)


@dataclass(frozen=True)
class Panel:
    """A grid over `x` and `across`, which gives its lines or a heat map's rows, with the rest `fixed`."""

    grid: Grid
    x: Factor
    across: Factor | None
    fixed: Mapping[Factor, int] = field(default_factory=dict)
    subtitle: str = ""

    def arranged(self, array: Array) -> Array:
        """With the axes of `across`, of `x`, and of all the rest in one."""
        axes = [self.grid.factors.index(factor) for factor in (self.across, self.x) if factor is not None]
        moved = np.moveaxis(array, axes, range(len(axes)))
        return moved.reshape(len(self.across) if self.across else 1, len(self.x), -1)

    def cut(self, array: Array) -> Array:
        """With the axes of `across` and of `x`."""
        rest = [factor for factor in self.grid.factors if factor not in (self.x, self.across)]
        place = 0
        for factor in rest:
            place = place * len(factor) + self.fixed.get(factor, 0)
        return self.arranged(array)[:, :, place]


@dataclass(frozen=True)
class Layout:
    """If it `is_section`, the panels show only a part of the combinations."""

    panels: list[Panel]
    note: str = ""
    is_section: bool = False


def curves(grids: Sequence[Grid], wishes: Wishes) -> Layout:
    x, *rest = _ranked(grids[0], wishes)
    asked = [factor for factor in rest if wishes.lines in factor.keys]
    lines = next(iter(asked or sorted(rest, key=lambda f: (f is not grids[0].factors[-1], len(f)))), None)
    rest = [factor for factor in rest if factor is not lines]
    if prod(map(len, rest)) <= MOST_SLICES:
        return _slices(grids, x, lines, rest)
    lines = lines if asked or lines is grids[0].factors[-1] else None
    keys = [factor for factor in _ranked(grids[0], wishes) if factor is not lines]
    fixed, where = _reference(grids, keys)
    note = (
        f"Each panel varies one key, and holds the others at {where}. "
        "The grey band is the range over every setting of the others."
    )
    return _capped(
        [[Panel(grid, key, lines, fixed) for key in keys[:MOST_PANELS]] for grid in grids], note, True
    )


def heat_maps(grids: Sequence[Grid], wishes: Wishes) -> Layout | None:
    ranked = _ranked(grids[0], wishes)
    keys = [factor for factor in ranked if factor is not grids[0].factors[-1]]
    if len(keys) < 2:
        return None
    rest = [factor for factor in ranked if factor not in keys[:2]]
    if prod(map(len, rest)) <= MOST_SLICES:
        return _slices(grids[: max(MOST_MAPS // prod(map(len, rest)), 1)], keys[0], keys[1], rest)
    fixed, where = _reference(grids, rest)
    panels = [[Panel(grid, keys[0], keys[1], fixed)] for grid in grids[:MOST_MAPS]]
    return _capped(panels, f"The other keys are held at {where}.", True)


def shown_lines(factor: Factor | None) -> list[int]:
    """Evenly spread, if there are more than can be told apart."""
    number = len(factor) if factor else 1
    return [int(place) for place in np.linspace(0, number - 1, min(number, MOST_LINES)).round()]


def _ranked(grid: Grid, wishes: Wishes) -> list[Factor]:
    """The factors that vary, of which the best for the horizontal axis is first."""
    varied = [factor for factor in grid.factors if len(factor) > 1] or [grid.factors[0]]
    return sorted(
        varied,
        key=lambda f: (
            wishes.x not in f.keys,
            wishes.lines in f.keys,
            f.numbers is None,
            f is grid.factors[-1],
            -len(f),
        ),
    )


def _slices(grids: Sequence[Grid], x: Factor, across: Factor | None, rest: Sequence[Factor]) -> Layout:
    settings = [dict(zip(rest, cell, strict=True)) for cell in product(*(range(len(each)) for each in rest))]
    return _capped(
        [[Panel(grid, x, across, fixed, _named(fixed, ", ")) for fixed in settings] for grid in grids]
    )


def _named(fixed: Mapping[Factor, int], between: str) -> str:
    return between.join(shorten(factor.setting(place), 40) for factor, place in fixed.items())


def _reference(grids: Sequence[Grid], factors: Sequence[Factor]) -> tuple[dict[Factor, int], str]:
    """A combination that won by the first measure that has a winner, or else the nearest to the middle."""
    grid = next((grid for grid in grids if grid.measure.better and grid.rivals), grids[0])
    if found := contests(grid):
        cell, why = found[len(found) // 2].best, f"a best combination by {grid.name}"
    else:
        known = np.argwhere(np.isfinite(grid.means))
        middle = known[np.abs(known - np.array(grid.means.shape) // 2).sum(axis=1).argmin()]
        cell, why = tuple(middle.tolist()), "a combination in the middle"
    fixed = {factor: cell[grid.factors.index(factor)] for factor in factors}
    return fixed, f"{why}: `{_named(fixed, '`, `')}`"


def _capped(by_grid: list[list[Panel]], note: str = "", is_section: bool = False) -> Layout:
    most = max(MOST_PANELS // len(by_grid[0]), 1)
    if left_out := [f"`{panels[0].grid.title}`" for panels in by_grid[most:]]:
        note += f" There is no room for {listing(left_out)}: `plot` names what to show."
    return Layout([panel for panels in by_grid[:most] for panel in panels], note, is_section)
