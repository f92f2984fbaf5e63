"""The coin, and the posteriors of the suite for which the peers have programs."""

import re
from pathlib import Path

from benchmarks.plan import Plan, Skipped
from benchmarks.posteriordb import load_data, reference, suite
from benchmarks.trials import DRAWS, Problem

PROGRAMS = Path(__file__).with_name("programs")

COIN = Problem(
    name="coin",
    model="p ~ Beta(2, 2)\nheads ~ Binomial(n, p)\n",
    data={"n": 20, "heads": 14},
    parameters=("p",),
    stored=("p",),
    draws=25_000,
    reference={"p": (16 / 24, 0.0, (16 * 17) / (24 * 25), 0.0)},  # Beta(16, 8)
)


def posterior_names() -> list[str]:
    return [name for name in suite() if (PROGRAMS / name).is_dir()]


def comparison_of(posterior: str) -> str:
    if posterior not in suite():
        return "held_out"
    return "summed_out" if "latent" in suite()[posterior] else "nuts"


def planned_posteriors(plan: Plan, comparison: str | None) -> list[str]:
    """Those of the comparison's, or of the whole suite, that were asked for; or all if none was."""
    names = [name for name in posterior_names() if comparison in (None, comparison_of(name))]
    return [name for name in names if name in plan.posteriors] or names


def planned_problems(plan: Plan, comparison: str | None = "nuts") -> list[Problem]:
    if plan.posteriordb is None:
        raise Skipped(
            "it needs posteriordb's `posterior_database` folder. Pass --posteriordb or set POSTERIORDB."
        )
    try:
        return [load_problem(plan.posteriordb, name) for name in planned_posteriors(plan, comparison)]
    except FileNotFoundError as error:
        raise Skipped(
            f"{error.filename} does not exist. Is that posteriordb's `posterior_database` folder?"
        ) from None


def load_problem(directory: Path, name: str) -> Problem:
    model, data, answer = suite()[name]["model"], load_data(directory, name), reference(directory, name)
    parameters = parameter_names(model, {*data, suite()[name].get("latent", "")})
    checked = [element.partition("[")[0] for element in answer]
    stored = tuple(dict.fromkeys([*parameters, *checked]))
    return Problem(name, model, data, parameters, stored, DRAWS, answer)


def parameter_names(model: str, others: set[str]) -> tuple[str, ...]:
    """Read from the text, so that the engine under test has no say in what it is measured on."""
    named = set(re.findall(r"^(\w+) *=", model, re.MULTILINE))
    variables = re.findall(r"^(\w+)(?:\[.*\])? *~", model, re.MULTILINE)
    return tuple(name for name in variables if name not in others | named)
