import json
from math import pi

import numpy as np
import pytest

import workbench as wb
from workbench.lab.storage import load_outcome
from workbench.report.canvas import drawing
from workbench.report.lab import monte_carlo, monte_carlo_plots


def run(name, tmp_path, *overrides):
    return wb.run(name, out=tmp_path / "out", overrides=overrides, report=False, quiet=True, cores=1)


def test_the_rayleigh_mean_gives_pi_and_its_error_bars_cover(tmp_path):
    results = run("rayleigh_mean", tmp_path)
    summary = json.loads((results.directory / "summary.json").read_text())
    radius = summary["runs"][0]["estimates"]["radius"]
    assert (results.exit_status, summary["kind"]) == (0, "monte_carlo")
    assert radius["se"] == pytest.approx(((2 - pi / 2) / 10_000) ** 0.5, rel=0.03)
    assert 2 * radius["mean"] ** 2 == pytest.approx(pi, abs=4 * 4 * radius["mean"] * radius["se"])
    assert radius["replications"]["coverage_68"] == pytest.approx(0.683, abs=4 * 0.0147)
    assert radius["replications"]["coverage_95"] == pytest.approx(0.95, abs=4 * 0.0069)
    draws, rmse = results.arrays["0.replicated_draws"], results.arrays["0.replicated_rmse"][:, 0]
    np.testing.assert_allclose(rmse, np.sqrt((2 - pi / 2) / draws), rtol=0.1)


def test_the_running_mean_of_cauchy_draws_never_settles(tmp_path):
    results = run("cauchy_mean", tmp_path)
    estimates = results["plain"]["estimates"]
    assert [row["verdict"] for row in estimates.values()] == ["no mean", "no variance", "ok"]
    assert results.exit_status == 3
    # The mean of 100,000 is as widely spread as one draw, whose quartiles are -1 and 1.
    assert 0.3 < np.median(abs(results.arrays["0.replicated_mean"][:, 0])) < 3


@pytest.mark.parametrize("name", ["pi_darts", "rare_event", "asian_option"])
def test_the_methods_of_an_example_agree(name, tmp_path):
    results = run(name, tmp_path, *["replications=null"] * (name == "rare_event"))
    assert (results.exit_status, len(results.runs)) == (0, 3)


def test_a_report_is_made_of_every_kind_of_verdict(tmp_path):
    config = {
        "kind": "monte_carlo",
        "model": "x ~ Normal(0, 1)",
        "expect": ["x * arange(20)", "log(x)", "x > 9", "1 / x"],
        "methods": "antithetic",
        "draws": 50,
        "replications": 10,
        "seed": 1,
    }
    outcome = load_outcome(run(config, tmp_path).directory)
    errors = {row[0]: row[3] for row in monte_carlo.tables(outcome)[0].rows}
    assert [errors[name] for name in config["expect"][1:]] == ["not finite", "never seen", "no mean"]
    with drawing():
        assert len(monte_carlo_plots.plots(outcome)) >= 3


def test_arrays_keep_their_shapes_and_labels(estimate):
    result = estimate("a[g] ~ Normal(m, 1); B[2, 3] ~ Uniform(0, 1)", data={"g": ["u", "v"], "m": [1, 5]})
    assert list(result["plain"]["estimates"])[:3] == ["a[u]", "a[v]", "B[0, 0]"]
    np.testing.assert_allclose(result.mean, [1, 5], atol=0.02)
    low, high = result.estimate("B").interval_95
    np.testing.assert_allclose(high - low, np.full((2, 3), 2 * 1.96 / (12e5) ** 0.5), rtol=0.02)
    assert "a[v]: " in repr(result)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("expect: x + z", r"c.yaml:3: `z` is not defined"),
        ("expect: [x, 2 * pi]", r"c.yaml:3: `2 \* pi` depends on no random variable"),
        ("expect: [x, 3]", "c.yaml:3: Expected text"),
        ("expect: x * arange(20000)", "c.yaml:3: There are 20,000"),
        ("draws: 1", "c.yaml:3: `draws` cannot be 1"),
        ("draws: 100\nerror: 0.1", "c.yaml:3: A run has either"),
        ("max_draws: 100", "c.yaml:3: `max_draws` caps"),
        ("truth: x", "c.yaml:3: A true value cannot depend"),
        ("truth: [1, 2]", "c.yaml:3: The true value of `x` must be one number"),
        ("truth: {y: 1}", "c.yaml:3: `y` is not one of the expressions"),
        ("methods: [sobel]", "c.yaml:3: `sobel` is not a method. Did you mean `sobol`"),
        ("methods: [importance]", "c.yaml:3: `proposal` is missing"),
        ("methods:\n- importance: {proposal: {y: Exponential(1)}}", "c.yaml:4: `y` is not a random variable"),
        ("methods:\n- importance: {proposal: Poisson(1)}", "c.yaml:4: .* must be continuous"),
        ("methods:\n- importance: {proposal: Flat()}", "c.yaml:4: .* must be a proper"),
        ("methods:\n- importance: {proposal: HalfNormal(-1)}", "c.yaml:4: `sigma` .* must be positive"),
        ("methods:\n- importance: {proposal: HalfNormal(x)}", "c.yaml:4: .* come before it"),
        ("methods:\n- importance: {proposal: HalfNormal(ones(2))}", r"c.yaml:4: .* has shape \(2,\)"),
        ("data: {y: 3}", "nothing in the model is observed"),
    ],
)
def test_bad_input_names_its_line(tmp_path, lines, message):
    path = tmp_path / "c.yaml"
    path.write_text(f"kind: monte_carlo\nmodel: x ~ Normal(0, 1)\n{lines}\n")
    with pytest.raises(wb.InputError, match=message):
        run(path, tmp_path)


def test_an_improper_variable_needs_a_proposal():
    with pytest.raises(wb.InputError, match="`x` has an improper distribution, so `plain` cannot draw it"):
        wb.monte_carlo("x ~ Flat(); target += -x ** 2", "x")


def test_a_remembered_model_takes_each_calls_own_keys(estimate):
    calls = [
        {"draws": 100},
        {"draws": 100, "seed": 2},
        {"draws": 200},
        {"draws": 100, "methods": "antithetic"},
    ]
    again = [estimate("x ~ Exponential(2)", "x", **keys).mean for keys in calls]
    assert again == [estimate(f"x ~ Exponential(2) # {keys}", "x", **keys).mean for keys in calls]
    assert len(set(again)) == len(calls)
