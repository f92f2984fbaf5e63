"""The tables of `kind: calibration`."""

from collections.abc import Iterator
from itertools import islice
from math import nan
from typing import Any

from workbench.lab.outcome import Entry, Outcome
from workbench.report.formats import MISSING, compact, duration, figures, percent, shorten
from workbench.report.parts import Table

MOST_PRINTED = 12
_COUNTS = ("ranked", "failed", "diverged", "slow")


def tables(outcome: Outcome) -> Iterator[Table]:
    entries = outcome.entries
    rows = [
        [
            run.label,
            *(f"{run.figures[key]:,}" for key in _COUNTS),
            compact(run.figures.get("draws", nan)),
            str(run.figures.get("ranked_draws", MISSING)),
            duration(run.figures["seconds"]),
            run.status,
        ]
        for run in outcome.runs
    ]
    caption = (
        "Each replication draws true values from the prior and data given those, and ranks the truth among a "
        "sampler's draws. `draws` and `used` are the median draws of a fit, and those left by thinning. Were "
        f"every sampler right, the {entries['tests']:,} tests together would raise an alarm with a chance of "
        f"at most {100 * entries['false_alarm_rate']:g}%."
    )
    columns = ["run", *_COUNTS, "draws", "used", "time", "verdict"]
    yield Table("Fits", columns, rows, " ".join([caption, *entries["notices"]]))
    for run in outcome.runs:
        count = len(run.figures["quantities"])
        if count > MOST_PRINTED:
            yield _ranks(
                run, f"Ranks under {run.label}: the worst {MOST_PRINTED} of {count:,}", 0, MOST_PRINTED
            )
            yield _ranks(run, f"Ranks under {run.label}: the others", MOST_PRINTED, count)
        elif count:
            yield _ranks(run, f"Ranks under {run.label}", 0, count)


def _ranks(run: Entry, title: str, start: int, stop: int) -> Table:
    quantities = run.figures["quantities"]
    intervals = [percent(float(share)) for share in next(iter(quantities.values()))["coverage"]]
    rows = [_row(name, own) for name, own in islice(quantities.items(), start, stop)]
    caption = (
        "`shift` is how far the posterior lies above where it should, in its own sds, and `width` its width "
        "over the right one. Each percentage heads the share of fits whose central interval of that size "
        "held the truth. `p` is corrected for the number of tests."
    )
    columns = ["quantity", "finding", "shift", "width", *intervals, "p"]
    return Table(title, columns, rows, "" if start else caption, names=2, is_detail=bool(start))


def _row(name: str, own: dict[str, Any]) -> list[str]:
    return [
        shorten(name),
        ", ".join(own["findings"]) or MISSING,
        f"{own['shift']:+z.2f}",
        f"{own['width']:.2f}",
        *map(percent, own["coverage"].values()),
        "<1e-10" if own["p_value"] < 1e-10 else figures(own["p_value"], 2),
    ]
