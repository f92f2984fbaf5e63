"""A picture of ESS per second, for each posterior and sampler."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.matches import Match
from benchmarks.tables import figure

PEERS = {"stanli": "#0072b2", "nutpie": "#009e73", "NumPyro": "#cc79a7", "PyMC": "#888888"}


def plot_rates(matches: Mapping[str, Match], file: Path) -> None:
    """Each peer's mark is its best variant, from screening if that went no further."""
    picture = Figure(figsize=(7.5, 1.5 + 0.32 * len(matches)), layout="constrained")
    axes = picture.subplots()
    for row, match in enumerate(matches.values()):
        if match.ours and match.ours.rate:
            axes.plot(match.ours.rate, row, "D", color="#d55e00", label="workbench")
        for peer, colour in PEERS.items():
            plain, best = (match.field.rate_of(peer, plain=plain) for plain in (True, False))
            if plain:
                axes.plot(plain, row, "o", color=colour, label=peer)
            if best > plain:
                axes.plot(best, row, "o", color=colour, markerfacecolor="none")
    axes.plot(
        [], [], "o", color="black", markerfacecolor="none", label="data or coordinates reworked by hand"
    )
    axes.set(xscale="log", xlabel="least ESS per second, one core", ylim=(len(matches) - 0.5, -0.5))
    axes.set_yticks(range(len(matches)), list(matches))
    axes.grid(color="#e5e5e5")
    ratios = [
        " / ".join(figure(m.ratio(plain=plain), "x") for plain in (True, False)) for m in matches.values()
    ]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(range(len(matches)), ratios)
    beside.set_ylabel("ratio to the best plain / any form")
    handles, labels = axes.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    picture.legend(
        entries.values(),
        entries,
        loc="outside upper center",
        ncols=6,
        frameon=False,
        fontsize="small",
        columnspacing=1,
        handletextpad=0.1,
    )
    picture.savefig(file, dpi=110)
