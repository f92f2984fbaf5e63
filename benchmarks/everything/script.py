"""A peer as a user's whole script: it reads the data file, does the job and stores the result.

`python -m benchmarks.everything.script FOLDER` takes its jobs from `REQUEST` there. It times each call again,
once its imports are done. `FIGURES` gets each job's own time, and all the time that was spent on jobs.
"""

import json
import pickle
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.everything.cases import DATA_FILE, Case
from benchmarks.everything.costs import clocks, least_cost, once, since
from benchmarks.everything.jobs import Side

REQUEST, FIGURES = "request.pickle", "figures.json"
LONG_SECONDS = 6  # beside which a first call's imports do not matter


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    opening, sides, size, has_data = pickle.loads((folder / REQUEST).read_bytes())
    data = {}
    if has_data:
        import pandas

        data = {str(name): column.to_numpy() for name, column in pandas.read_csv(folder / DATA_FILE).items()}
    case = Case(size, folder, data=data)
    if opening:
        opening(case)
    start = clocks()
    jobs = [_run(side, case) for side in sides]
    (folder / FIGURES).write_text(json.dumps({"jobs": jobs, "spent": since(start)}))


def _run(side: Side, case: Case) -> dict[str, Any]:
    start = clocks()
    job = side(case)
    result, cost = once(job.call)
    if job.store:
        job.store(result, case.folder)
    else:
        (case.folder / "result.json").write_text(json.dumps(asdict(job.answer(result))))
    whole, answer = since(start), job.answer(result)
    if cost.busy < LONG_SECONDS:
        cost = least_cost(lambda: job, cost)[2]
    return {"answer": asdict(answer), "Python": asdict(cost), "command": whole}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
