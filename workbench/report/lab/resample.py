"""The tables of `kind: resample`."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from workbench.lab.outcome import Entry, Outcome
from workbench.report.formats import MISSING, figures, to_scale
from workbench.report.parts import Table
from workbench.report.paths import without_folders

MOST_ROWS = 50

type Figures = Mapping[str, Any]


def level_text(level: float) -> str:
    return f"{100 * level:.10g}%"


def _interval(ends: Sequence[float], scale: float) -> str:
    return MISSING if isnan(ends[0]) and isnan(ends[1]) else " to ".join(to_scale(end, scale) for end in ends)


def _scaled(run: Figures, *names: str) -> list[str]:
    error = run["standard_error"]
    return [(_interval if isinstance(run[name], list) else to_scale)(run[name], error) for name in names]


def _bootstraps(runs: Sequence[Entry]) -> list[Table]:
    tables = []
    for level in dict.fromkeys(run.figures["level"] for run in runs):
        own = [run for run in runs if run.figures["level"] == level]
        names = ("estimate", "standard_error", "bias", "percentile", "bca")
        tables += [
            Table(
                f"Bootstrap, with {level_text(level)} intervals",
                ["analysis", "estimate", "se", "bias", "percentile", "BCa"],
                [[run.label, *_scaled(run.figures, *names)] for run in own],
                "The percentile interval is the middle of the resampled values. BCa corrects it for bias and "
                "skew, and is the one to report.",
            ),
            Table(
                f"Other {level_text(level)} intervals",
                ["analysis", "statistic", "resamples", "normal", "basic"],
                [
                    [run.label, f["statistic"], f"{f['resamples']:,}", *_scaled(f, "normal", "basic")]
                    for run in own
                    for f in [run.figures]
                ],
                "The normal interval uses the standard error alone. The basic one is the percentile interval "
                "reflected about the estimate.",
                names=2,
                is_detail=True,
            ),
        ]
    return tables


def _observed(run: Figures) -> str:
    value = next((run[name] for name in ("observed", "estimate", "odds_ratio") if name in run), None)
    # An odds ratio is infinite where a cell is empty, which JSON cannot hold.
    return MISSING if value is None else "inf" if isnan(value) else figures(value, 5)


def _method(run: Figures) -> str:
    if run["analysis"] == "wald":
        return f"z={figures(run['z'])}"
    return "exact" if run["exact"] else f"+/-{figures(run['p_value_error'], 1)}"


def _p_text(p_value: float) -> str:
    return f"{p_value:.4f}" if p_value >= 1e-4 else figures(p_value, 2)


def _adjusted(p_value: float, alpha: float) -> str:
    return _p_text(p_value) + (" *" if p_value <= alpha else "  ")


def _tests(runs: Sequence[Entry], alpha: float) -> Table:
    methods = ["bonferroni", "holm"] if len(runs) > 1 else []
    return Table(
        f"Tests (* rejects at {alpha:g}, over all {len(runs)})" if methods else "Test",
        ["analysis", "side", "observed", "p", "", *map(str.capitalize, methods)],
        [
            [
                run.label,
                run.figures["alternative"].replace("two-sided", "both"),
                _observed(run.figures),
                _p_text(run.figures["p_value"]),
                _method(run.figures),
                *(_adjusted(run.figures[method], alpha) for method in methods),
            ]
            for run in runs
        ],
        "p is the chance of a value at least as extreme as the observed one, if there is no effect. A p from "
        "random resamples has its standard error beside it. For Fisher's test, the observed value is the "
        "odds ratio.",
        names=2,
    )


def _wald(runs: Sequence[Entry]) -> Table:
    return Table(
        "Wald's estimates",
        ["analysis", "error from", "estimate", "se", "level", "interval"],
        [
            [
                run.label,
                run.figures["error_from"],
                *_scaled(run.figures, "estimate", "standard_error"),
                level_text(run.figures["level"]),
                *_scaled(run.figures, "normal"),
            ]
            for run in runs
        ],
        names=2,
    )


def _counts(run: Entry) -> Table:
    found, table = run.figures, run.figures["table"]
    down = found.get("row_labels") or [f"row {number + 1}" for number in range(len(table))]
    across = found.get("column_labels") or [f"column {number + 1}" for number in range(len(table[0]))]
    caption = ""
    if "odds_ratio_interval" in found and not isnan((ends := found["odds_ratio_interval"])[0]):
        high = "infinity" if isnan(ends[1]) else figures(ends[1])
        level = level_text(found["level"])
        caption = f"The exact {level} interval of the odds ratio is {figures(ends[0])} to {high}."
    rows = [[label, *(f"{count:,}" for count in row)] for label, row in zip(down, table, strict=True)]
    return Table(f"{run.label}: counts", ["", *across], rows, caption, is_detail=True)


def _ecdfs(runs: Sequence[Entry]) -> Table:
    return Table(
        "Empirical CDFs",
        ["analysis", "sample", "rows", "level", "band"],
        [
            [run.label, name, f"{rows:,}", level_text(f["level"]), f"+/- {figures(f['half_width'][name])}"]
            for run in runs
            for f in [run.figures]
            for name, rows in f["rows"].items()
        ],
        "With at least this chance, the band holds the true CDF at every point at once.",
        names=2,
    )


def _corrections(run: Entry, alpha: float) -> Table:
    found = run.figures
    rows = list(zip(found["names"], found["p_values"], found["bonferroni"], found["holm"], strict=True))
    shown = rows if len(rows) <= MOST_ROWS else sorted(rows, key=lambda row: row[1])[:MOST_ROWS]
    which = f"the least {len(shown)} of " * (len(shown) < len(rows))
    return Table(
        f"{run.label}: {which}{len(rows):,} p-values (* rejects at {alpha:g})",
        ["test", "p", "Bonferroni", "Holm"],
        [[name, _p_text(p), *(_adjusted(each, alpha) for each in others)] for name, p, *others in shown],
        "Both hold the chance of any false rejection to that level. Holm's never rejects fewer.",
    )


def tables(outcome: Outcome) -> list[Table]:
    def named(*analyses: str) -> list[Entry]:
        return [run for run in outcome.runs if run.figures["analysis"] in analyses]

    alpha = outcome.entries["alpha"]
    notices = [[without_folders(line)] for line in outcome.entries["notices"]]
    found = [
        *_bootstraps(named("bootstrap")),
        _tests(named("permutation", "wald", "fisher"), alpha),
        _wald(named("wald")),
        *map(_counts, named("fisher")),
        _ecdfs(named("ecdf")),
        *(_corrections(run, alpha) for run in named("correction")),
        Table("Reading the data", ["notice"], notices, is_detail=True),
    ]
    return [table for table in found if table.rows]
