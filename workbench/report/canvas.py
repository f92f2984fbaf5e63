"""Figures for ArviZ to draw on, and their way into the page.

They are made without pyplot, so no window opens, and a user's backend, style and figures are untouched.
"""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

import arviz_plots
import matplotlib.style
import numpy as np
import xarray
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from workbench.report.formats import printable
from workbench.results.diagnostics import Draws, arviz

INK = "#1f2733"
GREY = "#8a93a0"
WIDTH = 10.0  # inches, shown as the page's full width
STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.labelcolor": "#566070",
    "axes.edgecolor": "#b8bfc9",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
    "xtick.color": "#b8bfc9",
    "ytick.color": "#b8bfc9",
    "xtick.labelcolor": "#566070",
    "ytick.labelcolor": "#566070",
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@dataclass(frozen=True)
class Picture:
    """An SVG image as a data URL, and its share of the page's width."""

    url: str
    share: float


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, and no warnings about odd draws: the verdict has already said what is wrong."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def panels(
    count: int,
    columns: int,
    height: float,
    width: float = WIDTH,
    *,
    left: float = 0.6,
    bottom: float = 0.45,
    gap: float = 0.5,
    ratios: Sequence[float] | None = None,
) -> tuple[Figure, list[Axes]]:
    """Axes in rows of this height. Margins are fixed, in inches: automatic layout doubles the time."""
    rows, top, between = ceil(count / columns), 0.3, 0.62
    total = rows * height + (rows - 1) * between + top + bottom
    figure = Figure(figsize=(width, total))
    grid = figure.add_gridspec(
        rows,
        columns,
        width_ratios=ratios,
        left=left / width,
        right=1 - 0.2 / width,
        bottom=bottom / total,
        top=1 - top / total,
        hspace=between / height,
        wspace=gap * columns / (width - left - 0.2 - gap * (columns - 1)),
    )
    axes = [figure.add_subplot(grid[divmod(number, columns)]) for number in range(count)]
    for each in axes:
        each.locator_params(nbins=5)
    return figure, axes


def picture(figure: Figure) -> Picture:
    buffer = io.BytesIO()
    figure.savefig(
        buffer, format="svg", dpi=170, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    url = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Picture(url, figure.get_figwidth() / WIDTH)


def shorten(text: str, length: int = 34) -> str:
    text = printable(text)
    return text if len(text) <= length else f"{text[: length - 9]}\N{HORIZONTAL ELLIPSIS}{text[-8:]}"


def shades(colour: str, count: int) -> list[str]:
    """From dark to light, in one hue."""
    base = np.array(to_rgb(colour))
    amounts = np.linspace(-0.5, 0.55, count) if count > 1 else [0.0]
    return [to_hex(tuple(base + amount * (1 - base if amount > 0 else base))) for amount in amounts]


def thinned(draws: Draws, most: int) -> slice:
    """Evenly spaced draws, at most so many of each chain."""
    return slice(None, None, ceil(draws.shape[1] / most))


def draw(
    plot: Callable[..., Any],
    axes: Axes,
    draws: Draws,
    visuals: Mapping[str, Any],
    *,
    colours: Sequence[str] | None = None,
    step: int = 1,
    **options: Any,
) -> None:
    """Run one of ArviZ's plots on these axes. With `colours`, each chain is drawn apart."""
    coordinates = {"chain": np.arange(len(draws)), "draw": step * np.arange(draws.shape[1])}
    data = xarray.Dataset({"value": (("chain", "draw"), draws)}, coordinates)
    targets = xarray.DataTree.from_dict(
        {
            "/": xarray.Dataset({"figure": np.array(axes.figure, dtype=object)}),
            "plot": xarray.Dataset({"value": np.array(axes, dtype=object)}),
        }
    )
    by_chain = {"aes": {"color": ["chain"], "overlay": ["chain"]}, "color": colours} if colours else {}
    plot(
        xarray.DataTree.from_dict({"posterior": data}),
        sample_dims=["chain", "draw"],
        plot_collection=arviz_plots.PlotCollection(data, targets, backend="matplotlib", **by_chain),
        visuals={"title": False, **visuals},
        **options,
    )


def draw_density(
    axes: Axes, draws: Draws, line: Mapping[str, Any], face: Mapping[str, Any] | None = None
) -> None:
    """ArviZ's kernel density estimate of the finite draws, or a vertical line if they have no spread."""
    values = draws[np.isfinite(draws)]
    if not values.size:
        return
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        axes.axvline(values[0], color=line["color"], linewidth=1.5)
        return
    options: dict[str, float] = {"grid_len": 256}
    # Rejections repeat draws, and a bandwidth fitted to the repeats would show each as a bump.
    if 100 < len(distinct := np.unique(values)) < len(values):
        options["bw"] = float(arviz().kde(distinct, **options)[2])
    hidden = dict.fromkeys(("credible_interval", "point_estimate", "point_estimate_text"), False)
    visuals = {**hidden, "dist": dict(line), "face": dict(face) if face else False}
    draw(arviz_plots.plot_dist, axes, values[None], visuals, kind="kde", stats={"dist": options})


def hide_density_axis(axes: Axes) -> None:
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    axes.set_ylim(bottom=0)
