import numpy as np
import pytest
from scipy import stats

from tests.results.trees import autoregressive, coin, make_tree
from workbench.results.agreement import compare
from workbench.results.summary import failed, summarise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPES = {
    "normal": lambda z: z,
    "skewed": lambda z: np.exp(1.5 * z),
    "no_variance": lambda z: np.tan(np.pi * (stats.norm.cdf(z) - 0.5)),
    "even_indicator": lambda z: z > 0,
    "rare_indicator": lambda z: z > 3.3,
}


def run_of(label, **posterior):
    return summarise(make_tree(posterior, label=label, named=[name for name in posterior if name != "x"]))


@pytest.mark.parametrize("shape", SHAPES)
def test_right_samplers_of_unlike_efficiency_agree_every_time(shape):
    draws = [autoregressive(seed, correlation=0.8 * (seed % 2)) for seed in range(80)]
    runs = [run_of(str(number), x=z, y=SHAPES[shape](z)) for number, z in enumerate(draws)]
    assert {compare(runs[i : i + 2]).comparisons[0].outcome for i in range(0, 80, 2)} == {"agree"}


def test_the_limit_rises_with_the_number_of_elements():
    def comparison(size):
        return compare(
            [run_of(str(seed), x=autoregressive(seed, (4, 500, size))) for seed in (1, 2)]
        ).comparisons[0]

    few, many = comparison(1), comparison(200)
    assert many.outcome == "agree"
    assert many.limit > few.limit + 1


@pytest.mark.parametrize(
    ("shift", "scale", "statistic"), [(0.2, 1, "mean"), (0, 1.15, "sd"), (0, 0.85, "sd")]
)
def test_a_small_bias_in_one_element_of_twenty_is_caught(shift, scale, statistic):
    biased = autoregressive(1, (4, 1000, 20), 0.2)
    biased[:, :, 7] = shift + scale * biased[:, :, 7]
    (found,) = compare([run_of("a", x=autoregressive(2, (4, 1000, 20))), run_of("b", x=biased)]).disagreements
    assert (found.gap.element, found.gap.statistic) == ("x[7]", statistic)


def test_the_exact_answer_tells_which_sampler_is_wrong():
    no_jacobian = coin("metropolis", 3, 0.6, draws=25000, alpha=15.0, beta=7.0)
    agreement = compare([summarise(tree) for tree in (coin("exact", 1), coin("nuts", 2, 0.4), no_jacobian)])
    assert [agreement.outcome(label) for label in ("exact", "nuts", "metropolis")] == [
        "agree",
        "agree",
        "disagree",
    ]
    assert agreement.disagreements[0].gap.second == 16 / 24


def test_a_run_that_barely_moved_is_untested_rather_than_agreeing():
    agreement = compare([summarise(coin("exact", 1)), summarise(coin("metropolis", 2, 0.999))])
    assert agreement.outcome("metropolis") == "unknown"


def test_nan_draws_are_untested():
    broken = autoregressive(1)
    broken[0, 0] = np.nan
    assert compare([run_of("a", x=autoregressive(2)), run_of("b", x=broken)]).outcome("b") == "unknown"


def test_constants_that_differ_by_rounding_agree():
    one = np.ones((4, 1000))
    runs = [run_of("a", x=autoregressive(1), y=one), run_of("b", x=autoregressive(2), y=np.nextafter(one, 2))]
    assert compare(runs).outcome("a") == "agree"


def test_a_lone_finished_run_has_nothing_to_agree_with():
    assert compare([summarise(coin("exact", 1)), failed("nuts", "nuts", "No.")]).comparisons == ()
