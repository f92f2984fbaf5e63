"""Try every variant of the peers' NUTS on one chain, and record in survey.yaml which are hopeless.

Run it after adding a form or upgrading a peer: `python -m benchmarks.survey [NAME ...]`.
"""

import argparse
import os
from pathlib import Path

from benchmarks import machine

CAP, LONG_CAP = 10, 90  # seconds for one chain


def main() -> None:
    machine.use_one_core()
    from benchmarks import held_out
    from benchmarks.contest import survey
    from benchmarks.matches import nuts_variants
    from benchmarks.problems import load_problem, posterior_names
    from benchmarks.shortlist import EVERY_VARIANT, read_survey, write_survey

    suite, others = posterior_names(), list(held_out.models())
    parser = argparse.ArgumentParser("python -m benchmarks.survey", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="posteriors (default: all)")
    parser.add_argument("--posteriordb", type=Path, default=os.environ.get("POSTERIORDB") or None)
    given = parser.parse_args()
    names = given.names or [*suite, *others]
    if unknown := set(names) - {*suite, *others}:
        parser.error(f"there is no posterior called {', '.join(sorted(unknown))}")
    if given.posteriordb is None and set(names) & set(suite):
        parser.error("the suite needs --posteriordb or POSTERIORDB")
    for name in names:
        problem = load_problem(given.posteriordb, name) if name in suite else held_out.load(name)
        cap = LONG_CAP if name == held_out.LONG else CAP
        shares = survey(problem, nuts_variants(problem, EVERY_VARIANT), cap)
        write_survey(read_survey() | {name: shares})


if __name__ == "__main__":
    main()
