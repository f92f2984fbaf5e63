import subprocess
import sys

import numpy as np
import pytest
import xarray

import workbench as wb
from workbench.sampling import rounds

GROUPS = (
    "m ~ Normal(0, 5); s ~ HalfNormal(1); a[g] ~ Normal(m, s); fit = a[g]; twice = 2 * a; y ~ Normal(fit, 1)"
)
DATA = {"g": list("cab") * 100, "y": np.random.default_rng(1).normal([3, 1, 2] * 100)}


def sample(text=GROUPS, data=DATA, **settings):
    return wb.sample(text, data, **{"seed": 1, "draws": 50, "diagnose": False, **settings})


@pytest.mark.parametrize(
    "sampler", ["nuts", "hmc", "slice", "metropolis", {"metropolis": {"proposal": "Normal(1, 2)"}}]
)
def test_the_seed_fixes_the_draws_whatever_the_cores(sampler):
    one, many, other = (
        sample(sampler=sampler, cores=c, seed=s).posterior for c, s in ((1, 1), (3, 1), (1, 2))
    )
    assert one.equals(many)
    assert not np.array_equal(one["m"], other["m"])
    assert not np.array_equal(one["m"][0], one["m"][1])


def test_a_seed_that_was_chosen_repeats_the_run():
    first = sample(seed=None)
    assert first.posterior.equals(sample(seed=first.attrs["seed"]).posterior)


def test_the_tree_has_labels_statistics_and_data():
    tree = sample(chains=3)
    assert isinstance(tree, xarray.DataTree)
    assert list(tree.posterior) == ["m", "s", "a", "twice"]
    assert tree.posterior["twice"].dims == ("chain", "draw", "g")
    assert tree.posterior["a"].shape == (3, 50, 3)
    assert float(tree.posterior["a"].sel(g="c").mean()) == pytest.approx(3, abs=0.3)
    np.testing.assert_array_equal(tree.posterior["twice"], 2 * tree.posterior["a"])
    assert {"lp", "acceptance_rate", "step_size", "n_steps", "tree_depth", "energy"} < set(tree.sample_stats)
    assert tree.sample_stats["diverging"].dtype == bool
    np.testing.assert_array_equal(tree.observed_data["y"], DATA["y"])


def test_keep_chooses_what_is_stored():
    assert list(sample(keep=["fit", "m"]).posterior) == ["fit", "m"]
    with pytest.raises(wb.InputError, match="Did you mean `twice`"):
        sample(keep=["twise"])


def test_no_variable_vanishes_behind_a_dimension():
    text = "a[g] ~ Normal(0, 1); pairs = a[:, None] - a; y ~ Normal(a[g], 1); g ~ Bernoulli(0.5)"
    tree = sample(text, {"g": [0, 1], "y": [1, 2]})
    assert len(set(tree.posterior["pairs"].dims)) == 4
    assert set(tree.observed_data.data_vars) == {"y", "g"}
    with pytest.raises(wb.InputError, match="model:1: Results have an axis called `draw`"):
        sample("draw ~ Beta(1, 1)", None)


def test_thinning_keeps_every_third_draw_of_the_same_chain():
    np.testing.assert_array_equal(
        sample(thin=3, draws=20).posterior["s"], sample(draws=60).posterior["s"][:, 2::3]
    )


def test_without_draws_the_same_chains_go_on_until_they_converge():
    settings = {"text": "x ~ Normal(0, 1)", "data": None, "sampler": {"metropolis": {"scale": 0.2}}}
    tree = sample(**settings, draws=None, diagnose=True)
    count = tree.posterior.sizes["draw"]
    assert rounds.FIRST_DRAWS < count < rounds.MOST_DRAWS
    assert tree.posterior.equals(sample(**settings, draws=count).posterior)


def test_without_draws_a_hopeless_run_stops_at_the_cap_and_warns():
    with pytest.warns(wb.SuspectRunWarning, match="`x`"):
        tree = wb.sample("x ~ Normal(0, 1)", sampler={"metropolis": {"scale": 1e-4}}, seed=1)
    assert tree.posterior.sizes["draw"] == tree.attrs["draw_cap"] == rounds.MOST_DRAWS


def test_progress_reaches_its_total():
    calls = []
    sample(warmup=30, progress=lambda *call: calls.append(call), cores=1)
    assert calls[-1] == (4 * 80, 4 * 80)


@pytest.mark.parametrize("cores", [1, 2])
def test_an_interrupt_stops_every_chain(cores):
    def interrupt(done, planned):
        raise KeyboardInterrupt

    with pytest.warns(wb.SuspectRunWarning, match="interrupted before every chain had made a draw"):
        tree = sample(warmup=10**10, progress=interrupt, cores=cores, sampler="slice")
    assert (tree.attrs["stopped"], tree.posterior.sizes["draw"]) == ("interrupted", 0)


@pytest.mark.parametrize("cores", [1, 2])
def test_an_interrupt_returns_the_first_draws_of_every_chain(cores):
    calls = []

    def interrupt(done, planned):
        calls.append(done)
        if len(calls) == 6:
            raise KeyboardInterrupt

    settings = {"sampler": "slice", "thin": 100, "cores": cores}
    with pytest.warns(wb.SuspectRunWarning, match=r"interrupted with [\d,]+ draws in each chain"):
        tree = sample(**settings, draws=10**5, progress=interrupt)
    count = tree.posterior.sizes["draw"]
    assert 0 < count < 10**5
    assert tree.posterior.equals(sample(**settings, draws=count).posterior)
    assert wb.summary(tree).runs[0].status == "partial"


@pytest.mark.parametrize(
    "sampler",
    [
        {"hmc": {"steps": 10**6, "step_size": 1e-9}},
        {"gibbs": {"blocks": [{"hmc": {"steps": 10**6, "step_size": 1e-9, "repeat": 10**4}}]}},
    ],
)
def test_the_time_limit_ends_an_iteration_that_would_take_hours(sampler):
    data = {"y": np.linspace(-1, 1, 10**6)}
    with pytest.warns(wb.SuspectRunWarning, match="reached its `time_limit`"):
        tree = wb.sample(
            "m ~ Normal(0, 1); y ~ Cauchy(m, 1)", data, sampler=sampler, chains=2, time_limit=0.05
        )
    assert tree.attrs["stopped"] == "time_limit"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"draws": 10**12}, "memory"),
        ({"drawz": 10}, "Did you mean `draws`"),
        ({"warmup": 10**23}, "`warmup` cannot be"),
        ({"chains": 0}, "`chains` cannot be 0"),
        ({"cores": 0}, "`cores` cannot be 0"),
        ({"sampler": "nut"}, "Did you mean `nuts`"),
        ({"sampler": {"hmc": {"step": 7}}}, "Did you mean `steps`"),
        ({"text": "y ~ Normal(0, 1)"}, "no parameters"),
    ],
)
def test_bad_settings_are_input_errors(settings, cause):
    with pytest.raises(wb.InputError, match=cause):
        sample(**settings)


def test_sampling_imports_neither_pymc_nor_plotting_nor_a_compiler():
    script = (
        "import sys, workbench as wb\n"
        "wb.sample('coin', {'n': 20, 'heads': 14}, sampler='nuts')\n"
        "print([name for name in ('pymc', 'numba', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_results_cannot_change_a_large_models_data():
    model = wb.Model("m ~ Normal(0, 1); y ~ Normal(m, 1)", {"y": np.zeros(200_000)})
    observed = wb.sample(model, draws=5, seed=1, diagnose=False)["observed_data"]["y"].values
    with pytest.raises(ValueError, match="read-only"):
        observed[0] = 1
