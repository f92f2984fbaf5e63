"""Curves and heat maps over the swept keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from workbench.language.folding import Array
from workbench.report.canvas import GREY, INK, WIDTH, Picture, panels, picture
from workbench.report.formats import shorten
from workbench.report.palette import Look, look
from workbench.report.sweep.factors import LOG_SPAN, Factor
from workbench.report.sweep.layout import Layout, Panel, shown_lines
from workbench.report.sweep.tabled import Grid

MOST_MARKED = 40
"""Points on a line. Past this, its errors are a band."""
MOST_VECTOR_POINTS = 300
MOST_WRITTEN_CELLS = 42
FAILED = "#a8261c"
_KNOWN = {"truth": (0, (5, 3)), "exact_mean": (0, (1, 2))}


@dataclass(frozen=True)
class Drawing:
    title: str
    picture: Picture
    reading: str
    legend: dict[str, Look]


def draw_curves(title: str, layout: Layout, seeds: str) -> Drawing:
    """`seeds` names the key over which the means are."""
    figure, all_axes = _figure(layout, gap=0.75)
    for axes, panel in zip(all_axes, layout.panels, strict=True):
        _curves(axes, panel, layout.is_section)
        first = next(
            one for one, other in zip(all_axes, layout.panels, strict=True) if other.grid is panel.grid
        )
        if first is not axes and first.get_autoscaley_on():
            axes.sharey(first)
            axes.autoscale(axis="y")
    lines, grids = layout.panels[0].across, [panel.grid for panel in layout.panels]
    shown = shown_lines(lines)

    def has(name: str) -> bool:
        return any(np.isfinite(grid.beside.get(name, np.nan)).any() for grid in grids)

    several = (
        f"Each point is the mean over {grids[0].seeds} values of `{seeds}`, give or take one standard error."
    )
    single = "Each point is one run" + ", give or take its own standard error" * has("error") + "."
    sentences = [
        several if grids[0].seeds > 1 else single,
        "The tinted range is the 90% posterior interval." * has("q5"),
        "Black dashes are the true value." * has("truth"),
        "Black dots are the exact posterior mean." * has("exact_mean"),
        "Each score is a difference from the best on the same data." * any(g.is_relative for g in grids),
        "A hollow point has a suspect run in its mean." * any(grid.suspect.any() for grid in grids),
        "A cross at the foot marks a run that gave no value." * any(grid.lacking.any() for grid in grids),
        f"{len(shown)} of {len(lines):,} lines are drawn." if lines and len(shown) < len(lines) else "",
        layout.note,
    ]
    legend = {lines.setting(place): look(number) for number, place in enumerate(shown)} if lines else {}
    return Drawing(title, picture(figure), " ".join(filter(None, sentences)), legend)


def draw_heat_maps(title: str, layout: Layout, seeds: str) -> Drawing:
    figure, all_axes = _figure(layout, gap=1.45, most_columns=2)
    for axes, panel in zip(all_axes, layout.panels, strict=True):
        _heat_map(axes, panel)
    grids = [panel.grid for panel in layout.panels]
    sentences = [
        f"Each cell is the mean over {grids[0].seeds} values of `{seeds}`." * (grids[0].seeds > 1),
        "Lighter is higher, and a blank cell has no value.",
        "A hollow point marks a suspect run." * any(grid.suspect.any() for grid in grids),
        "A cross marks a run that gave no value." * any(grid.lacking.any() for grid in grids),
        layout.note,
    ]
    return Drawing(title, picture(figure), " ".join(filter(None, sentences)), {})


def _figure(layout: Layout, gap: float, most_columns: int = 3) -> tuple[Figure, list[Axes]]:
    """Where it can, each measure has a row of its own."""
    number = len(layout.panels)
    each = sum(panel.grid is layout.panels[0].grid for panel in layout.panels)
    columns = min(number, most_columns, 2 if (each if each > 1 else number) in (2, 4) else 3)
    width = WIDTH if number > 1 else 0.62 * WIDTH
    figure, axes = panels(number, columns, 2.4 if columns < 3 else 1.9, width, left=0.85, gap=gap)
    if most_columns < 3:
        axes[0].get_gridspec().update(right=1 - 0.65 / width)  # type: ignore[union-attr]
    return figure, axes


def _title(axes: Axes, panel: Panel) -> None:
    axes.set_title(shorten(" | ".join(filter(None, (panel.grid.title, panel.subtitle))), 46), fontsize=9.5)
    axes.set_xlabel(shorten(panel.x.name, 44))


def _is_log(grid: Grid) -> bool:
    low, high = np.nanmin(grid.means), np.nanmax(grid.means)
    return bool(grid.measure.is_ratio and low > 0 and high > LOG_SPAN * low)


def _tick(value: float, _: Any = None) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e7 else f"{value:g}"


def _log_ticks(axis: Axis, span: float) -> None:
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if span < 60 else (1, 3) if span < 400 else (1,), numticks=7)
    )
    axis.set_major_formatter(FuncFormatter(_tick))
    axis.set_minor_locator(NullLocator())


def _label_ticks(axis: Axis, factor: Factor, most: int, letters: int) -> None:
    """`letters` is the room for each, or for all of them if they stand side by side."""
    places = range(0, len(factor), ceil(len(factor) / most))
    room = max(letters // len(places), 7) if axis is axis.axes.xaxis else letters
    axis.set_ticks(places, [shorten(factor.labels[place], room) for place in places])


def _curves(axes: Axes, panel: Panel, has_range: bool) -> None:
    grid, x, shown = panel.grid, panel.x, shown_lines(panel.across)
    is_ordered = x.numbers is not None and not x.is_seed
    places = x.numbers if x.numbers is not None and is_ordered else np.arange(len(x), dtype=float)
    dense: dict[str, Any] = {"rasterized": len(x) * len(shown) > MOST_VECTOR_POINTS}
    if has_range:
        everything = panel.arranged(grid.means)
        low, high = (extreme.reduce(everything, (0, 2)) for extreme in (np.fmin, np.fmax))
        _range(axes, places, low, high, is_ordered, color=GREY, **dense)
    for number, line in enumerate(shown):
        spots = places if is_ordered else places + 0.5 * ((number + 0.5) / len(shown) - 0.5)
        _line(axes, panel, line, spots, look(number), is_ordered, dense)
        if (lacking := panel.cut(grid.lacking)[line]).any():
            height = np.full(lacking.sum(), 0.03 + 0.035 * number)
            colour = look(number).colour if panel.across else FAILED
            axes.plot(
                spots[lacking],
                height,
                "x",
                color=colour,
                mew=1.6,
                transform=axes.get_xaxis_transform(),
                **dense,
            )
    for name, dashes in _KNOWN.items():
        known = panel.cut(grid.beside[name])[shown] if name in grid.beside else np.empty((0, 0))
        for values in {each.tobytes(): each for each in known if np.isfinite(each).any()}.values():
            style = (
                {"linestyle": dashes}
                if is_ordered and len(x) > 1
                else {"linestyle": "", "marker": "_", "ms": 22 if len(x) < 9 else 5}
            )
            axes.plot(places, values, color=INK, linewidth=1, zorder=1.5, **style, **dense)
    if not is_ordered:
        _label_ticks(
            axes.xaxis, x, 8, int(13 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi)
        )
        axes.set_xlim(-0.5, len(x) - 0.5)
    elif x.is_log:
        axes.set_xscale("log")
        _log_ticks(axes.xaxis, places[-1] / places[0])
        if len(x) <= 6 and np.diff(np.log(places)).min() > np.ptp(np.log(places)) / 8:
            axes.set_xticks(places, x.labels)
    elif (places == places.round()).all():
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if _is_log(grid):
        low, high = np.nanmin(grid.means), np.nanmax(grid.means)
        axes.set(yscale="log", ylim=(low / (high / low) ** 0.1, high * (high / low) ** 0.07))
        _log_ticks(axes.yaxis, high / low)
    elif grid.measure.name == "acceptance":
        axes.set_ylim(0, 1.03)
    elif grid.measure.is_ratio and np.nanmin(grid.means) > 0:
        axes.set_ylim(0, 1.07 * np.nanmax(grid.means + np.nan_to_num(grid.errors)))
        axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    else:
        axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-7, 12))
    axes.grid(axis="y", color="#eef0f3")
    axes.set_axisbelow(True)
    _title(axes, panel)


def _line(
    axes: Axes, panel: Panel, line: int, spots: Array, own: Look, is_ordered: bool, dense: dict[str, Any]
) -> None:
    grid, is_few = panel.grid, len(spots) <= MOST_MARKED
    means, errors, suspect = (panel.cut(array)[line] for array in (grid.means, grid.errors, grid.suspect))
    if "q5" in grid.beside:
        low, high = (panel.cut(grid.beside[name])[line] for name in ("q5", "q95"))
        _range(axes, spots, low, high, is_ordered, color=own.colour, **dense)
    if is_ordered:
        axes.plot(spots, means, linewidth=1.4 if is_few else 0.9, **own.line, **dense)
    if is_few or not is_ordered:
        axes.vlines(spots, means - errors, means + errors, color=own.colour, linewidth=1.1, **dense)
    else:
        axes.fill_between(spots, means - errors, means + errors, color=own.colour, alpha=0.35, lw=0, **dense)
    # A point between two gaps has no line.
    is_known = np.pad(np.isfinite(means), 1)
    is_marked = ~(is_known[:-2] | is_known[2:]) | (is_few or not is_ordered)
    marks: dict[str, Any] = {"color": own.colour, "marker": own.marker, "linestyle": "", "zorder": 3} | dense
    axes.plot(spots[is_marked & ~suspect], means[is_marked & ~suspect], ms=4 if is_few else 2, **marks)
    axes.plot(spots[suspect], means[suspect], ms=5 if is_few else 3, markerfacecolor="white", **marks)


def _range(axes: Axes, places: Array, low: Array, high: Array, is_ordered: bool, **style: Any) -> None:
    if not np.isfinite(low).any():
        return
    if is_ordered and len(places) > 1:
        axes.fill_between(places, low, high, alpha=0.14, linewidth=0, **style)
    else:
        axes.vlines(places, low, high, alpha=0.22, linewidth=7 if len(places) <= MOST_MARKED else 1, **style)


def _heat_map(axes: Axes, panel: Panel) -> None:
    grid, rows = panel.grid, panel.across
    assert rows is not None
    means, low, high = panel.cut(grid.means), np.nanmin(grid.means), np.nanmax(grid.means)
    norm = (LogNorm if _is_log(grid) else Normalize)(low, high)
    image = axes.imshow(means, norm=norm, cmap="viridis", origin="lower", aspect="auto", interpolation="none")
    bar = axes.figure.colorbar(image, ax=axes, fraction=0.04, pad=0.02)
    bar.outline.set_visible(False)
    if _is_log(grid):
        _log_ticks(bar.long_axis, high / low)
    is_written = means.size <= MOST_WRITTEN_CELLS and len(panel.x) <= 7 and len(rows) <= 8
    for row, column in np.argwhere(np.isfinite(means)) if is_written else ():
        colour = INK if norm(means[row, column]) > 0.55 else "white"
        text = _tick(float(f"{means[row, column]:.3g}"))
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    size, shift = float(np.clip(130 / max(means.shape), 1.5, 5.5)), 0.33 * is_written
    styles: Sequence[tuple[Array, dict[str, Any]]] = (
        (grid.suspect, {"marker": "o", "markerfacecolor": "white", "markeredgecolor": INK}),
        (grid.lacking, {"marker": "X", "markerfacecolor": FAILED, "markeredgecolor": "white"}),
    )
    for (marked, style), side in zip(styles, (1, -1), strict=True):
        up, along = np.nonzero(panel.cut(marked))
        style |= {
            "rasterized": len(up) > MOST_VECTOR_POINTS,
            "ms": size * (1.2 - 0.3 * side),
            "mew": size / 10,
        }
        axes.plot(along + side * shift, up + shift * 0.8, linestyle="", **style)
    _label_ticks(axes.xaxis, panel.x, 8, 50)
    _label_ticks(axes.yaxis, rows, 9, 9)
    axes.set_ylabel(shorten(rows.name, 32))
    _title(axes, panel)
