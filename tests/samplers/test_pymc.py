import logging
import multiprocessing
import os
import subprocess
import sys
from itertools import product
from time import perf_counter

import numpy as np
import pytensor
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import workbench as wb
from workbench.compiler.pymc.steps import STEPPERS, Nuts
from workbench.samplers.options import OPTIONS, Sampler, Settings
from workbench.samplers.pace import Pace, TimeLimit
from workbench.samplers.pymc import PymcRunner
from workbench.samplers.runner import Request

SAMPLERS = [name for name in OPTIONS if name.startswith("pymc.")]
COIN = "p ~ Beta(2, 2)\nheads ~ Binomial(20, p)\nodds = p / (1 - p)", {"heads": 14}
THREE_KINDS = (
    "p ~ Beta(2, 2); on[2] ~ Bernoulli(p); kind ~ Categorical([0.2, 0.3, 0.5]); n ~ Poisson(3)\n"
    "y ~ Normal(on + kind + n, 1)",
    {"y": [4.0, 6.0]},
)
CASES = [*((name, COIN) for name in SAMPLERS), ("pymc.metropolis", THREE_KINDS)]


@pytest.fixture
def uncompiled():
    """For tests that take too few steps to repay Numba."""
    with pytensor.config.change_flags(linker="py", cxx=""):
        yield


def sample(*model, sampler="pymc.nuts", **settings):
    defaults = {"chains": 2, "warmup": 20, "draws": 10, "seed": 1, "cores": 1, "diagnose": False}
    return wb.sample(*model, sampler=sampler, **defaults | settings)


def runner(name, model, **settings):
    model = wb.Model(*model)
    kept = {variable.name: variable.value for variable in model.graph.parameters}
    made = PymcRunner(Request(model, Sampler.parse(name), Settings(**settings), 1, kept))
    made.compile()
    return made


def assert_mean_is(draws, expected):
    assert abs(draws.mean() - expected) < 4 * array_stats.mcse(draws, method="mean")
    assert array_stats.ess(draws) > 150


@pytest.mark.parametrize("name", SAMPLERS)
def test_each_sampler_finds_the_closed_form(name):
    tree = sample(*COIN, sampler=name, warmup=500, draws=1500)
    p, exact = tree.posterior.p.values, stats.beta(16, 8)
    assert_mean_is(p, exact.mean())
    assert_mean_is((p - exact.mean()) ** 2, exact.var())
    np.testing.assert_allclose(tree.posterior.odds, p / (1 - p))
    joint = stats.beta(2, 2).logpdf(p) + stats.binom(20, p).logpmf(14)
    np.testing.assert_allclose(tree.sample_stats.lp, joint + np.log(p * (1 - p)))
    assert 0.15 < tree.sample_stats.acceptance_rate.mean() <= 1
    assert (tree.attrs["method"], tree.attrs["warmup"]) == (name, 500)


def test_nuts_samples_variables_that_have_no_twin():
    text = "x[2] ~ Normal(0, 1, ordered=True)\nr ~ Rayleigh(2)\nL ~ LKJCholesky(2, 2)\n"
    text += "z ~ Flat()\ntarget += where(z > 0, -sqrt(z) ** 4, -z * z)"
    posterior = sample(text, sampler={"pymc.nuts": {"metric": "dense"}}, warmup=400, draws=600).posterior
    assert_mean_is(posterior.x.values[..., 1], 1 / np.sqrt(np.pi))
    assert_mean_is(posterior.r.values, 2 * np.sqrt(np.pi / 2))
    assert_mean_is(posterior.L.values[..., 1, 0] ** 2, 1 / 5)
    assert_mean_is(posterior.z.values**2, 1 / 2)


@pytest.mark.parametrize(("name", "draws"), [("pymc.nuts", 300), ("pymc.metropolis", 2000)])
def test_a_hidden_chain_agrees_with_enumeration(name, draws, request):
    if name == "pymc.nuts":
        request.getfixturevalue("uncompiled")
    text = (
        "p ~ Beta(2, 2); z[3] ~ MarkovChain([[p, 1 - p], [1 - p, p]], init=[0.5, 0.5]); y ~ Normal(2 * z, 1)"
    )
    y, paths = [1.5, 0.4, 2.0], np.array(list(product([0, 1], repeat=3)))
    stays = (np.diff(paths) == 0).sum(axis=1)
    weights = special.beta(2 + stays, 4 - stays) * stats.norm(2 * paths).pdf(y).prod(axis=1)
    weights /= weights.sum()
    posterior = sample(text, {"y": y}, sampler=name, warmup=100, draws=draws).posterior
    assert_mean_is(posterior.p.values, weights @ (2 + stays) / 6)
    for step in range(3):
        assert_mean_is(posterior.z.values[..., step].astype(float), weights @ paths[:, step])


def test_metropolis_gives_each_kind_of_latent_its_method_and_agrees_with_enumeration(uncompiled):
    states = np.array(list(product([0, 1], [0, 1], range(3), range(25))))
    on, kind, n = states[:, :2], states[:, 2], states[:, 3]
    weights = special.beta(2 + on.sum(axis=1), 4 - on.sum(axis=1)) * np.array([0.2, 0.3, 0.5])[kind]
    weights *= stats.poisson(3).pmf(n) * stats.norm(on + (kind + n)[:, None]).pdf([4, 6]).prod(axis=1)
    weights /= weights.sum()
    tree = sample(*THREE_KINDS, sampler="pymc.metropolis", warmup=200, draws=1500)
    for name, values in {"p": (2 + on.sum(axis=1)) / 6, "kind": kind, "n": n}.items():
        assert_mean_is(tree.posterior[name].values.astype(float), weights @ values)
    assert set(tree.attrs["description"].split("; ")[1:]) == {
        "BinaryGibbsMetropolis for `on`",
        "CategoricalGibbsMetropolis for `kind`",
        "Metropolis for `n`",
    }


def test_metropolis_runs_without_parameters_and_keeps_to_known_states(uncompiled):
    text = "z ~ MarkovChain([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]], init=[1, 0, 0])"
    z = sample(text, {"z": [0, None, None, 2]}, sampler="pymc.metropolis", draws=1000).posterior.z.values
    assert {tuple(path) for path in z.reshape(-1, 4)} == {(0, 0, 1, 2), (0, 1, 1, 2), (0, 1, 2, 2)}
    assert_mean_is((z[..., 2] == 2).astype(float), 1 / 2)


@pytest.mark.parametrize(("name", "model"), CASES)
def test_chains_go_on_as_if_unbroken_whatever_the_cores(name, model, uncompiled, monkeypatch):
    whole, broken = (runner(name, model, chains=3, warmup=120) for _ in range(2))
    monkeypatch.setattr("workbench.samplers.pymc.TURN_SECONDS", 1000)
    expected = whole.draw(30, Pace())
    monkeypatch.setattr("workbench.samplers.relay.TURN_SECONDS", 0.005)
    broken.draw(10, Pace(cores=2))
    found = broken.draw(30, Pace())
    np.testing.assert_equal(found.posterior, expected.posterior)
    np.testing.assert_equal(found.statistics, expected.statistics)
    assert broken.attributes() == whole.attributes()
    assert len({tuple(chain) for chain in expected.posterior["p"]}) == 3
    if name == "pymc.nuts":
        assert not np.ptp(found.statistics["step_size"], axis=1).any()


@pytest.mark.parametrize(("name", "model"), CASES)
def test_evaluations_are_the_calls_of_the_compiled_density(name, model, uncompiled, monkeypatch):
    made, calls = runner(name, model, chains=2, warmup=15), []
    call = pytensor.compile.Function.__call__

    def counted(function, *arguments, **point):
        # Metropolis's function is the difference of two densities.
        calls.append(0 if function is made._constrain else max(len(arguments), 1))
        return call(function, *arguments, **point)

    monkeypatch.setattr(pytensor.compile.Function, "__call__", counted)
    made.draw(10, Pace())
    assert made.attributes()["evaluations"] == sum(calls) >= 50


def test_thinning_keeping_labels_and_progress_are_as_for_our_samplers(uncompiled):
    model = wb.Model(
        "a[g] ~ Normal(0, 1)\ntwice = 2 * a\ny ~ Normal(a[g], 1)", {"g": ["u", "t"], "y": [1, 2]}
    )
    reports = []
    every = sample(model, draws=12)
    thinned = sample(model, draws=4, thin=3, keep=["twice"], progress=lambda *report: reports.append(report))
    assert list(thinned.posterior.data_vars) == ["twice"]
    assert thinned.posterior.g.values.tolist() == ["t", "u"]
    np.testing.assert_array_equal(thinned.posterior.twice, 2 * every.posterior.a[:, 2::3])
    assert reports == sorted(reports)
    assert reports[-1] == (64, 64)


def test_options_reach_pymc(uncompiled):
    def statistics(name, **options):
        return sample(*COIN, sampler={name: options}, warmup=0, draws=30).sample_stats

    shallow = statistics("pymc.nuts", max_tree_depth=1)
    assert shallow.tree_depth.max() == 1
    assert shallow.reached_max_treedepth.dtype == bool
    assert statistics("pymc.hmc", path_length=0.1).n_steps.max() == 1
    assert statistics("pymc.metropolis", scale=1e-6).acceptance_rate.mean() == 1


def test_slice_never_accepts_a_point_where_the_density_is_nan(uncompiled):
    tree = sample("x ~ Normal(0, 1)\ntarget += sqrt(x)", sampler="pymc.slice", draws=100)
    assert (tree.posterior.x > 0).all()


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("top ~ HalfNormal(1)\ny ~ Uniform(0, top)", {"y": [300.0]}),
        ("s ~ Gamma(2, 1)\ny ~ Poisson(s * x)", {"x": [0, 1], "y": [0, 2]}),
        ("z ~ Bernoulli(0.5)\nb[2] ~ Normal(z, 1)\ny ~ Poisson(exp(b))", {"y": [0, 2]}),
        ("p ~ Beta(0.001, 0.001)\ny ~ Binomial(3, p)", {"y": 3}),
        ("c[3] ~ Normal(0, 1, ordered=True)\ny ~ OrderedLogistic(-100, c)", {"y": [0, 1, 2, 3]}),
    ],
)
def test_pymc_starts_wherever_our_samplers_do(text, data, uncompiled):
    assert np.isfinite(sample(text, data, warmup=0, draws=2).sample_stats.lp).all()


def test_no_finite_start_is_the_same_input_error_as_for_our_samplers():
    messages = []
    for name in ("nuts", "pymc.nuts"):
        with pytest.raises(wb.InputError, match="No finite starting point") as caught:
            sample("x ~ Normal(0, 1)\ntarget += log(-1 - x * x)", sampler=name)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize(
    "model",
    [("b ~ Flat()",), ("b ~ Flat()\ny ~ Bernoulli(logit_p=b * x)", {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]})],
)
def test_an_improper_posterior_stops_with_our_message(name, model, uncompiled):
    with pytest.raises(wb.SamplingError, match=r"looks improper.*`b`"):
        sample(*model, sampler=name, warmup=1000, cores=2)


def replace_step(monkeypatch, action):
    class Broken(Nuts):
        def step(self, point):
            action()

    monkeypatch.setitem(STEPPERS, "pymc.nuts", Broken)


@pytest.mark.parametrize("cores", [1, 2])
def test_a_failure_in_pymc_is_a_sampling_error(cores, uncompiled, monkeypatch):
    replace_step(monkeypatch, lambda: np.linalg.cholesky([[-1.0]]))
    with pytest.raises(wb.SamplingError, match="PyMC stopped with LinAlgError"):
        sample(*COIN, cores=cores)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux runs chains in processes")
def test_a_chain_whose_process_dies_is_a_sampling_error(uncompiled, monkeypatch):
    replace_step(monkeypatch, lambda: os._exit(1))
    with pytest.raises(wb.SamplingError, match="died"):
        sample(*COIN, cores=2)


@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_stops_at_once_and_leaves_no_process(cores, uncompiled):
    interrupted = []

    def interrupt(done, planned):
        interrupted.append(perf_counter())
        raise KeyboardInterrupt

    with pytest.warns(wb.SuspectRunWarning, match="interrupted"):
        sample(*COIN, warmup=10**6, cores=cores, progress=interrupt)
    assert perf_counter() - interrupted[0] < 5
    assert not multiprocessing.active_children()
    assert logging.root.manager.disable == logging.NOTSET


def test_the_time_limit_keeps_the_first_draws_of_every_chain(uncompiled, monkeypatch):
    settings, turns = {"sampler": "pymc.slice", "warmup": 0}, []
    first = sample(*COIN, **settings, draws=1)
    monkeypatch.setattr(TimeLimit, "is_up", property(lambda _: len(turns) >= 4))
    with pytest.warns(wb.SuspectRunWarning, match="reached its `time_limit`"):
        tree = sample(*COIN, **settings, draws=10**6, progress=lambda *report: turns.append(report))
    assert tree.posterior.isel(draw=[0]).equals(first.posterior)


def test_a_script_needs_no_guard_hears_nothing_and_imports_pymc_only_to_run(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import sys
import workbench as wb
from workbench.samplers.options import Sampler, Settings
from workbench.samplers.pace import Pace
from workbench.sampling.job import prepare

job = prepare(wb.Model(*{COIN!r}), Sampler.parse("pymc.nuts"), Settings(draws=20, warmup=20, seed=1))
print("pymc" in sys.modules)
print(job.run(Pace(cores=2)).posterior.p.shape)
""")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("False\n(4, 20)\n", "")
