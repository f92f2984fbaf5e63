import numpy as np
import pytest
from scipy import stats

from workbench.compiler.functions import Function
from workbench.language.nodes import Node, opaque


@pytest.fixture(scope="module")
def draws():
    position = Node("variable", (), (999,))
    function = Function([position], [opaque("draw_normal", [position], position.shape)])
    return function.flat(np.full((4000, 999), 2.0), np.random.SFC64(1)).ravel() - 2


def test_draws_fill_fine_bins_and_both_tails_as_the_normal_does(draws):
    tails = np.array([3.4, 3.65, 3.8, 4.0, 4.2, 4.5])
    for edges in (stats.norm.ppf(np.arange(1, 1000) / 1000), np.r_[-tails[::-1], tails]):
        expected = len(draws) * np.diff(stats.norm.cdf(np.r_[-np.inf, edges, np.inf]))
        counts = np.histogram(draws, np.r_[-np.inf, edges, np.inf])[0]
        assert stats.chisquare(counts, expected).pvalue > 1e-5


def test_draws_have_unit_variance_and_do_not_depend_on_the_last(draws):
    error = 5 / np.sqrt(len(draws))
    assert abs(draws.var() - 1) < np.sqrt(2) * error
    assert abs(np.corrcoef(draws[1:], draws[:-1])[0, 1]) < error
    assert abs(np.corrcoef(draws[1:] ** 2, draws[:-1] ** 2)[0, 1]) < error
