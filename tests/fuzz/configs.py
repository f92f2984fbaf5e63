"""Settings of every kind: the library's configs and each choice's options, with slips in them."""

import copy
import re
from functools import cache, reduce
from math import inf, nan
from operator import getitem

from ruamel.yaml import YAML

from tests.fuzz.nonsense import mutated
from tests.fuzz.plausible import spoilt
from workbench.library import CONFIGS, MODELS

# A number is small or past every limit, since a long run that was asked for is no fault.
ODD = [
    *(None, True, False, 0, 1, 2, 3, -1, 0.5, 1.0, 1e-300, 1e300, 2**63, 10**30, inf, nan),
    *(
        "",
        " ",
        "x",
        "auto",
        "1",
        "a/b",
        "..",
        "\u00e9",
        "\0",
        "x\ny",
        "<b>[/]",
        "x" * 300,
        "~",
        "mean",
        "x ~ Flat()",
    ),
    *(
        [],
        [[]],
        [None],
        [0],
        [1, 2],
        [0.5, "x"],
        [[1, 2], [3]],
        [[0, 0], [0, 0]],
        ["x", "x"],
        [nan],
        [-1e300, 1e300],
    ),
    *({}, {"x": 1}, {"x": None}, {1: 2}, {"x": {"y": []}}, [{}], {"file": "x"}, {"steps": 2}),
]
_STEP = [1e-300, 1e-3, 0.5, 50, 1e300]
_HAMILTONIAN = {
    "step_size": _STEP,
    "target_accept": [1e-9, 0.6, 0.9999],
    "metric": ["auto", "diagonal", "dense", "identity"],
}
_SMOOTHING = {
    "bandwidth": [1e-300, 0.3, 1e300, [1, 2]],
    "candidates": [[0.1, 1], [1e-9], [1e9, 1e9]],
    "criterion": ["likelihood", "least_squares"],
}
_STATISTIC = {
    "statistic": ["mean", "median", "std", "var", "max", "corr", "quantile", "sum"],
    "q": [0, 0.3, 1],
    "ddof": [1],
    "contrast": ["ratio", "difference"],
    "paired": [True],
    "resamples": [2, 3, 50],
    "groups": [["high", "low"], ["high"]],
    "by": ["arm", "nausea", "after"],
    "of": ["after", "arm", ["before", "after"], "wait", "a", ["a", "b"]],
}
_LEVEL, _SIDE = {"level": [1e-300, 0.5, 1 - 1e-16]}, {"alternative": ["less", "greater"]}
_FIT = {"restarts": [1, 2], "max_iterations": [1, 30], "tolerance": [0, 1e-3, 1e300]}
_PROPOSALS = ["Normal(0, 3)", "Uniform(0, 1)", "Cauchy(0, 1e300)", "Poisson(2)", "Flat()", "Exponential(1)"]
OPTIONS = {
    "auto": _HAMILTONIAN | {"max_tree_depth": [1, 4]},
    "nuts": _HAMILTONIAN | {"max_tree_depth": [1, 4]},
    "hmc": _HAMILTONIAN | {"steps": [1, 5]},
    "metropolis": {"scale": _STEP, "proposal": ["uniform", "cauchy", *_PROPOSALS], "coordinatewise": [True]},
    "slice": {"width": _STEP},
    "exact": {},
    "gibbs": {},
    "particle_gibbs": {"particles": [1, 2, 9]},
    **dict.fromkeys(["mle", "map", "em"], _FIT),
    "prior_predictive": {"draws": [1, 2, 30]},
    "posterior_predictive": {"draws": [1, 2, 30], "states": ["posterior", "prior", "fresh"]},
    "loo": {},
    "sensitivity": {"priors": ["m", ["s"]]},
    "evidence": {"draws": [100], "method": ["bridge", "exact"]},
    "bootstrap": _STATISTIC | _LEVEL | {"bca": [True, False]},
    "permutation": _STATISTIC | _SIDE | {"exact": [True, False], "shuffle": ["after"]},
    "wald": _STATISTIC
    | _LEVEL
    | _SIDE
    | {"null_value": [1e300], "successes": [0, [1, 2]], "trials": [0, [2, 2]]},
    "ecdf": _LEVEL,
    "fisher": _LEVEL | _SIDE | {"table": [[[0, 0], [0, 1]], [[1, 2, 3]], [[9, 0, 1], [0, 9, 1]]]},
    "correction": {"p_values": [[0], [1, 1], []], "names": [["a"], ["a", "a"]]},
    "sobol": {"scramblings": [8]},
    "importance": {"proposal": _PROPOSALS, "self_normalised": [True]},
    "rejection": {"envelope": _PROPOSALS, "bound": [1e-300, 1, 30]},
    "inverse_cdf": {"expression": ["u", "1", "log(-u)", "1 / (u - u)", "[u, u]"]},
    "lcg": {"M": [2, 7, 2**64], "a": [0, 1, 2**64], "c": [0, 1], "seed": [0, 2**64]},
    **dict.fromkeys(["gaussian", "tricube", "epanechnikov"], _SMOOTHING),
}
SAMPLERS = ["auto", "auto", "nuts", "hmc", "metropolis", "slice", "exact", "gibbs", "gibbs", "particle_gibbs"]
CHECKS = ["prior_predictive", "posterior_predictive", "loo", "sensitivity", "evidence"]
_KEYS = {
    "posterior": [
        "chains",
        "thin",
        "keep",
        "observed",
        "simulate",
        "checks",
        "predict",
        "do",
        "estimates",
        "kind",
    ],
    "variates": ["size", "support", "density", "distribution", "generator", "method", "data"],
    "monte_carlo": ["expect", "truth", "observed", "error", "relative_error", "replications", "data"],
    "resample": ["level", "alpha", "resamples", "data"],
    "density": ["variables", "response", "at", *_SMOOTHING],
    "calibration": [
        "chains",
        "keep",
        "observed",
        "simulate",
        "ranked_draws",
        "max_draws",
        "false_alarm_rate",
    ],
}
_SHORT = {
    "posterior": {"chains": 2, "draws": 12, "warmup": 25},
    "variates": {"size": 300},
    "monte_carlo": {"draws": 300},
    "resample": {"resamples": 40},
    "density": {},
    "calibration": {"replications": 2, "draws": 12, "warmup": 25},
}


def chosen(names, random):
    """One of them, with some of its options."""
    name = random.choice(names)
    options = OPTIONS.get(name, {})
    keys = random.sample(list(options), min(random.choice([0, 0, 1, 2]), len(options)))
    return {name: {key: random.choice(options[key]) for key in keys}}


def sampler(parameters, random):
    entry = chosen(SAMPLERS, random)
    for _ in range(random.randrange(3) if "gibbs" in entry and parameters else 0):
        block = chosen(["nuts", "hmc", "metropolis", "slice", "exact", "particle_gibbs"], random)
        for options in block.values():
            options.update(
                variables=random.choices(parameters, k=random.choice([1, 2])), repeat=random.choice([1, 2])
            )
        entry["gibbs"].setdefault("blocks", []).append(block)
    return entry


def run_length(random):
    return {
        "chains": random.choice([1, 2, 2, 3]),
        "draws": random.choice([1, 2, 3, 4, 7, 20, 20]),
        "warmup": random.choice([0, 1, 2, 9, 40, 40, 120]),
        "thin": random.choice([1, 1, 2]),
        "seed": random.randrange(100),
    }


@cache
def _library():
    """Each config cut short, with its model inline, and without what PyMC would have to compile."""
    configs = []
    for name, path in CONFIGS.files().items():
        if name in ("radon", "own_pymc") or name.startswith("study_"):
            continue
        config = YAML(typ="safe").load(path)
        for key in ("error", "replications"):
            config.pop(key, None)
        if isinstance(config.get("data"), str):
            config["data"] = str(path.parent / config["data"])
        if (model := config.get("model")) in MODELS.files():
            config["model"] = MODELS.entry(model).read_text()
        elif name == "own_density":
            config["model"] = str(path.parent / model)
        for entry in list(config.get("samplers", ())):
            if "pymc" in str(entry) or "draws" in str(entry):
                config["samplers"].remove(entry)
        if "estimates" in config:
            config["estimates"] = [
                {each: {"restarts": 1, "max_iterations": 20}} for each in config["estimates"]
            ]
        config = {key: value for key, value in config.items() if value != []}
        configs.append(config | _SHORT[config.get("kind", "posterior")])
    return configs


def from_library(random, kinds=tuple(_KEYS)):
    kind = random.choice(kinds)
    return copy.deepcopy(
        random.choice([each for each in _library() if each.get("kind", "posterior") == kind])
    )


def places(value, path=()):
    """The path to each setting, but to few of the numbers in a list."""
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield from places(value[key], (*path, key))


def slipped(config, random):
    """With one setting changed, added or taken away. It stays a short run."""
    config, how = copy.deepcopy(config), random.random()
    kind = str(config.get("kind", "posterior"))
    if how < 0.12 and isinstance(config.get("data"), dict):
        return config | {"data": spoilt(config["data"], random)}
    words = re.findall(r"[a-zA-Z]\w*", str(config))
    word, odd = random.choice(words), copy.deepcopy(random.choice(ODD))
    odd = random.choice([odd, odd, odd, word, [word], {word: odd}])
    if how < 0.3:
        return config | {random.choice(_KEYS.get(kind, words)): odd}
    *path, last = random.choice([path for path in places(config) if path])
    owner = reduce(getitem, path, config)
    value = owner[last]
    if how < 0.7 and isinstance(value, str) and value in OPTIONS and isinstance(owner, list):
        owner[last] = chosen([value], random)
    elif how < 0.7 and isinstance(value, dict) and OPTIONS.get(last):
        key = random.choice([*OPTIONS[last], "label"])
        value[key] = random.choice([odd, *OPTIONS[last].get(key, ())])
    elif how < 0.8 and isinstance(value, str) and "(" in value:
        owner[last] = mutated(value, random)
    elif how > 0.9 and last not in _SHORT.get(kind, ()):
        del owner[last]
    elif odd is not None or last not in _SHORT.get(kind, ()):
        owner[last] = odd
    return config
