"""Each trial throws one random input at the public interface, and asserts what must hold of an answer."""

import json
import re
from contextlib import suppress
from io import StringIO

import numpy as np
from ruamel.yaml import YAML

import workbench as wb
from tests.fuzz import configs, nonsense
from tests.fuzz.plausible import CELLS, plausible, spoilt
from workbench.experiments.run import check
from workbench.language.distributions import DISTRIBUTIONS

_HIDDEN_EXCEPTION = re.compile(r"\b(?!InputError)[A-Z]\w*(?:Error|Exception): .{0,200}")
_YAML_PIECES = [*"[]{}:,-#&*!|>'\"%@`?\t\n \0", "&a ", "*a", "<<: ", "!!binary ", "!!set ", "---\n", "2024-13-01"]


def _model(text, data, note, **keywords):
    note(f"wb.Model({text!r}, {data!r}, **{keywords!r})")
    return wb.Model(wb.errors.Source(text), data, **keywords)


def _any_model(random, note):
    text, data = plausible(random)
    if random.random() < 0.3:
        data = spoilt(data, random)
    if random.random() < 0.2:
        text = nonsense.mutated(text, random)
    keywords = random.choice([*[{}] * 8, {"rewrites": False}, {"simulate": {"seed": 1}}])
    return _model(text, data, note, **keywords), data


def _assert_has_a_density(model, random):
    """At any values, it is a number or minus infinity."""
    for cells in ([1], [0.5], [0, 1, 0.25, 2], CELLS[3:-2]):
        values = {
            name: np.reshape(random.choices(cells, k=int(np.prod(shape))), shape)
            for name, shape in model.parameters.items()
            if name not in [latent.name for latent in model.graph.latents] or random.random() < 0.5
        }
        with suppress(wb.InputError):
            assert not np.isnan(model.logp(values)), values
    model.describe(), model.explain()


def _assert_hides_nothing(text):
    assert not (found := _HIDDEN_EXCEPTION.search(text)), found[0]


def _assert_sound(draws, model):
    _assert_hides_nothing(json.dumps(draws.attrs, default=str))
    for name in draws.posterior.data_vars.keys() & model.parameters.keys():
        assert not np.isnan(draws.posterior[name]).any(), name


def nonsense_text(random, note, folder):
    text, keywords = nonsense.well_formed(random) if random.random() < 0.8 else (nonsense.scrambled(random), {})
    _assert_has_a_density(_model(text, nonsense.DATA, note, **keywords), random)


def mutated_models(random, note, folder):
    config = configs.from_library(random, ["posterior"])
    keywords = {key: config[key] for key in ("observed", "simulate") if key in config}
    text = nonsense.mutated(config["model"], random)
    _assert_has_a_density(_model(text, config.get("data"), note, **keywords), random)


def densities(random, note, folder):
    """Rewrites also leave them as they are."""
    text, data = plausible(random)
    for _ in range(random.randrange(3)):
        data = spoilt(data, random)
    _assert_has_a_density(_model(text, data, note), random)


def samplers(random, note, folder):
    model, _ = _any_model(random, note)
    settings = configs.run_length(random) | {"sampler": configs.sampler(list(model.parameters), random)}
    if random.random() < 0.1:
        settings = configs.slipped(settings, random) | {"warmup": 9}
    note(f"wb.sample(model, **{settings!r})")
    _assert_sound(wb.sample(model, cores=1, diagnose=random.random() < 0.2, **settings), model)


def workflow(random, note, folder):
    model, data = _any_model(random, note)
    columns = {name: cells[:2] for name, cells in data.items() if isinstance(cells, list)}
    rows = {name: cells for name, cells in columns.items() if name not in model.observed}
    steps = [
        *({"checks": [configs.chosen(configs.CHECKS, random)]} for _ in range(5)),
        {"predict": random.choice([rows, spoilt(rows, random), columns])},
        {"predict": {"steps": random.choice([1, 3])}},
        {"do": {random.choice([*data, *model.parameters, "x"]): random.choice([0, 1, [0, 1], *CELLS])}},
    ]
    settings = configs.run_length(random) | {"sampler": random.choice(["auto", "gibbs"])} | random.choice(steps)
    note(f"wb.sample(model, **{settings!r})")
    _assert_sound(wb.sample(model, cores=1, diagnose=False, **settings), model)


def estimates(random, note, folder):
    model, _ = _any_model(random, note)
    ((method, options),) = configs.chosen(["mle", "map", "em"], random).items()
    options = {"restarts": 2, "max_iterations": 40, "seed": 1} | options
    note(f"wb.fit(model, method={method!r}, **{options!r})")
    fit = wb.fit(model, method=method, cores=1, **options)
    for name in fit.values.keys() & model.parameters.keys():
        assert not np.isnan(fit.values[name]).any(), name
    assert not np.isnan(fit.log_likelihood)
    repr(fit), fit.standard_errors


def variates(random, note, folder):
    name, distribution = random.choice(list(DISTRIBUTIONS.items()))
    numbers = ["0", "1", "1", "2", "3", "0.5", "0.5", "-1", "1e-300", "1e-9", "1e9", "1e18", "1e300", "inf", "[1, 2]"]
    forms = [["#"], ["[#, #]", "[0.5, 0.5]", "[#]", "[]"], ["# * eye(2)", "[[#, #], [#, #]]", "eye(1)"]]
    arguments = [random.choice(forms[min(domain.ndim, 2)]) for domain in distribution.parameters.values()]
    text = f"{name}({', '.join(arguments)}{random.choice(nonsense.OPTIONS[:7])})"
    text = re.sub("#", lambda _: random.choice(numbers), text)
    keywords = {"size": random.choice([0, 1, 9, 9, 300, (2, 3), (0, 2), ()]), "seed": 1}
    if random.random() < 0.3:
        keywords["method"] = configs.chosen(["numpy", "inverse_cdf", "rejection", "transformation", "polar"], random)
    if random.random() < 0.15:
        keywords["generator"] = random.choice(["minstd", "pcg64", {"lcg": {"M": 16, "a": 5, "c": 3}}])
    if random.random() < 0.1:
        keywords[random.choice(["size", "seed", "method", "data", "support"])] = random.choice(configs.ODD)
    note(f"wb.variates({text!r}, **{keywords!r})")
    assert not np.isnan(wb.variates(text, **keywords)).any()


def _run(config, folder, random):
    results = wb.run(config, folder / "out", report=random.random() < 0.03, force=True, cores=1, quiet=True)
    _assert_hides_nothing((results.directory / "summary.json").read_text())
    _assert_hides_nothing(results.report.read_text().partition("<script")[0] if results.report else "")


def library_configs(random, note, folder):
    config = configs.from_library(random)
    for _ in range(random.choice([1, 1, 2])):
        config = configs.slipped(config, random)
    note(f"wb.run({config!r})")
    _run(config, folder, random)


def whole_runs(random, note, folder):
    text, data = plausible(random)
    config = {
        "model": text,
        "data": spoilt(data, random) if random.random() < 0.3 else data,
        "samplers": [configs.sampler([], random), {"auto": {"label": "second"}}][: random.choice([1, 2])],
        "estimates": random.choice([None, None, [{"map": {"restarts": 1, "max_iterations": 30}}]]),
        "checks": random.sample(configs.CHECKS, random.randrange(2)),
        **configs.run_length(random),
    }
    note(f"wb.run({config!r})")
    _run(config, folder, random)


def config_text(random, note, folder):
    """With slips in the YAML itself, and in `--set`."""
    config, stream = configs.from_library(random), StringIO()
    YAML().dump(config, stream)
    text, overrides = stream.getvalue(), []
    if random.random() < 0.5:
        place = random.choice([match.end() for match in re.finditer(r": |- |\n|\w\b", text)])
        text = text[:place] + random.choice(_YAML_PIECES) + text[place + random.randrange(3) :]
    else:
        path = [*random.choice(list(configs.places(config))), *random.choice([[], [], [0], ["x"], ["\u0663"], [-1]])]
        value = random.choice([json.dumps(random.choice(configs.ODD)), random.choice(_YAML_PIECES)])
        overrides = [f"{'.'.join(map(str, path))}={value}"]
    note(f"check({text!r}, {overrides!r})")
    (folder / "config.yaml").write_text(text)
    _assert_hides_nothing("\n".join(check(folder / "config.yaml", overrides)))
