"""Tables of sweeps whose answers are known."""

from itertools import product

import pandas


def made_up(keys, runs, kind="posterior", plot=None):
    """A table and its summary. `runs` takes a value of each key, and gives the rows of that combination."""
    rows, statuses = [], dict.fromkeys(("ok", "suspect", "partial", "failed"), 0)
    for number, values in enumerate(product(*keys.values())):
        shared = dict(zip(keys, values, strict=True)) | {"folder": f"folder-{number}"}
        own = [shared | {"label": "nuts", "variable": "p", "status": "ok"} | row for row in runs(*values)]
        statuses[max((row["status"] for row in own), key=list(statuses).index)] += 1
        rows += own
    described = [
        {"key": key, "values": list(values), "axis": axis, "log": False}
        for axis, (key, values) in enumerate(keys.items())
    ]
    summary = {"of": kind, "seed": 1, "statuses": statuses, "keys": described, "plot": plot}
    return pandas.DataFrame(rows), summary


def failure(cause="No.", label=None):
    return {"label": label, "variable": None, "status": "failed", "problems": cause}
