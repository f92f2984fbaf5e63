"""Run the comparisons. Tables go to standard output as Markdown, and progress to standard error."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from benchmarks import machine
from benchmarks.comparisons import COMPARISONS
from benchmarks.plan import PARTS, Plan, Skipped

SAVED = """\
**Not the same run.** The peers' figures were saved by an earlier run, whose date and machine are in `{}`. \
Use these ratios for tuning only."""


def main() -> int:
    machine.use_one_core()
    from benchmarks.saved import write_json

    plan, chosen = _parse(sys.argv[1:])
    print("# Benchmarks\n")
    for name, description in machine.describe().items():
        print(f"- {name}: {description}")
    print(f"- Seeds: {plan.seeds}", flush=True)
    if plan.peers == "saved":
        print(f"\n{SAVED.format(plan.out / 'peers')}")
    wrong = False
    for name in (name for name in COMPARISONS if name in chosen):
        comparison = import_module(f"benchmarks.comparisons.{name}")
        try:
            section = comparison.run(plan)
        except Skipped as reason:
            text = f"Skipped: {reason}"
        except ModuleNotFoundError as error:
            sys.exit(f"`{error.name}` is not installed. `make bench` installs the peers.")
        else:
            write_json(plan.out / f"{name}.json", {"peers": plan.peers, "results": section.figures})
            text, wrong = section.markdown, wrong or section.wrong
        print(f"\n## {comparison.TITLE}\n\n{text}", flush=True)
    return int(wrong)


def _parse(words: Sequence[str]) -> tuple[Plan, list[str]]:
    from benchmarks import held_out  # NumPy must wait for `use_one_core`
    from benchmarks.everything.features import FEATURES
    from benchmarks.problems import comparison_of, posterior_names

    comparisons, posteriors = list(COMPARISONS), [*posterior_names(), *held_out.models()]
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="The exit status is 1 if the workbench gave a wrong answer. A missed target leaves it 0.",
    )
    add = parser.add_argument
    add(
        "--posteriordb",
        type=Path,
        default=os.environ.get("POSTERIORDB") or None,
        metavar="DIR",
        help="posteriordb's posterior_database folder (default: $POSTERIORDB)",
    )
    add(
        "--only",
        nargs="+",
        action="extend",
        default=[],
        choices=[*comparisons, *posteriors],
        metavar="NAME",
        help=f"comparisons ({', '.join(comparisons)}) and posteriors ({', '.join(posteriors)}); "
        "posteriors alone mean nuts, summed_out or held_out",
    )
    add(
        "--features",
        nargs="+",
        default=[],
        choices=FEATURES,
        metavar="NAME",
        help=f"run `everything` on these alone: {', '.join(FEATURES)}",
    )
    add("--parts", nargs="+", default=PARTS, choices=PARTS, help="of `everything` (default: all)")
    add("--cpu-time", action="store_true", help="time `everything` by the processor, as on a busy machine")
    add("--seeds", type=int, default=5, metavar="N", help="seeds for each median (default: 5)")
    add(
        "--cap",
        type=float,
        default=300,
        metavar="SECONDS",
        help="longest screening of a variant (default: 300)",
    )
    add(
        "--out", type=Path, default=Path("build/bench"), metavar="DIR", help="for JSON (default: build/bench)"
    )
    sides = parser.add_mutually_exclusive_group().add_argument
    sides("--saved-peers", action="store_true", help="run ours alone, against an earlier run's figures")
    sides("--peers-only", action="store_true", help="measure and save the peers alone")
    given = parser.parse_args(words)
    if given.seeds < 1 or not 0 < given.cap < 1e6:
        parser.error("--seeds must be at least 1, and --cap between 0 and a million")
    plan = Plan(
        posteriordb=given.posteriordb,
        posteriors=tuple(name for name in posteriors if name in given.only),
        seeds=given.seeds,
        cap=given.cap,
        peers="saved" if given.saved_peers else "measure",
        ours=not given.peers_only,
        out=given.out,
        features=tuple(given.features),
        parts=tuple(given.parts),
        busy=given.cpu_time,
    )
    chosen = [name for name in comparisons if name in given.only] + ["everything"] * bool(plan.features)
    return plan, chosen or [comparison_of(name) for name in plan.posteriors] or comparisons


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
