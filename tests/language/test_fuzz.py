"""Any text gives a model or an `InputError`."""

from contextlib import suppress

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import workbench as wb
from cython_kernels.tape.tape import Tape
from workbench.errors import Source
from workbench.language.calls import NAMES
from workbench.language.distributions import DISTRIBUTIONS

DATA = {
    "y": [0.5, 1.5, 0.25],
    "k": [0, 2, 1],
    "gap": [1, None, 0],
    "g": ["b", "a", "b"],
    "flag": [True, False, True],
    "M": [[2, 0.5, 0], [0.5, 1, 0], [0, 0, 1]],
    "n": 3,
    "none": [],
    "nothing": None,
}
PRIORS = "s ~ HalfNormal(1); v[3] ~ Normal(0, 1); a[g] ~ Normal(0, 1); "
PRIORS += "w ~ Dirichlet(ones(3)); L ~ LKJCholesky(3, 1)\n"
ATOMS = [*DATA, *"svawL012", "0.5", "-1", "inf", "1e300", "'a'", "True", "[]", "[0.5, 0.5]", "None"]
FORMS = [
    *(f"(# {op} #)" for op in ["+", "-", "*", "/", "**", "@", "<", "==", "&", "|"]),
    *("-#", "~#", "#.T", "[#, #]", "#[#]", "#[#, #]", "#[#:]", "#[:, None]", "#[..., #]", "#[:, #]"),
]
CALLS = [
    "#",
    "#",
    "#",
    "#, #",
    "#, #",
    "#, #, #",
    "#, axis=#",
    "[#, #], #",
    "#, #, by=#",
    "#, by=#",
    "#, #, #, by=#",
    "",
]
OPTIONS = [
    "",
    "",
    "",
    ", lower=#",
    ", upper=#",
    ", lower=#, upper=#",
    ", ordered=True",
    ", levels=#",
    ", by=#",
]
HEADS = [
    "x",
    "x",
    "x[3]",
    "x[g]",
    "x[#]",
    "x[#, #]",
    "y",
    "k",
    "gap",
    "g",
    "flag",
    "M",
    "n",
    "none",
    "z = #; z",
]
FITTING = [
    ["s", "0.5", "w", "exp(a)", "sigmoid(a[g])"],
    ["w", "softmax(v)", "[w, w, w]"],
    ["M", "L @ L.T", "[w, w, w]"],
]
fuzz = settings(derandomize=True, database=None, deadline=5000, suppress_health_check=list(HealthCheck))


def filled(form, random, depth):
    """`form` with a random expression in place of each `#`."""
    first, *others = form.split("#")
    return first + "".join(expression(random, depth) + rest for rest in others)


def expression(random, depth):
    if not depth or random.random() < 0.6:
        return random.choice(ATOMS)
    form = random.choice([random.choice(FORMS), f"{random.choice(NAMES)}({random.choice(CALLS)})"])
    return filled(form, random, depth - 1)


def argument(random, domain):
    """Mostly one that fits, so that most statements get past the first check."""
    fitting = ["n", "2", "k + 1"] if domain.needs_data else FITTING[min(domain.ndim, 2)]
    return random.choice(fitting) if random.random() < 0.8 else "#"


def statement(random):
    name, distribution = random.choice(list(DISTRIBUTIONS.items()))
    domains = list(distribution.parameters.values())[: 2 if name == "MarkovChain" else None]
    arguments = ", ".join(argument(random, domain) for domain in domains) + random.choice(OPTIONS)
    law = f"{random.choice(HEADS)} ~ {name}({arguments.lstrip(', ')})"
    call = f"{random.choice(NAMES)}({random.choice(CALLS)})"
    return filled(
        random.choice([law, law, f"target += {call}", f"target += {random.choice(FORMS)}"]), random, 2
    )


def exercise(text, **keywords):
    with suppress(wb.InputError):
        model = wb.Model(Source(text), DATA, **keywords)
        density = model.logp(dict.fromkeys(model.parameters, 1 / 3))
        assert not np.isnan(density)
        Tape(model.posterior.program).evaluate(np.full((1, model.posterior.size), 0.1))


@settings(fuzz, max_examples=100)
@given(st.randoms(use_true_random=True))
def test_well_formed_nonsense_gives_a_model_or_an_input_error(random):
    for _ in range(20):
        text = PRIORS + statement(random)
        observed = [name for name in DATA if f"\n{name} ~" in text] + ["z"] * ("z = " in text)
        exercise(text, observed=observed, simulate=random.choice([None, None, {"seed": 1}]))


@settings(fuzz, max_examples=400)
@given(
    st.lists(
        st.sampled_from([*ATOMS, *"~=()[],:;#.'\"\\\n *-", "+=", "target", "Normal(", "lambda", "if"])
        | st.text(max_size=2)
    )
)
def test_any_characters_give_a_model_or_an_input_error(pieces):
    exercise("".join(pieces))
    exercise("y ~ Normal(" + "".join(pieces) + ", 1)")
