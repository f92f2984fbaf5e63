"""The reference posteriors of posteriordb."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats

import workbench as wb
from benchmarks import posteriordb

DIRECTORY = os.environ.get("POSTERIORDB")
pytestmark = pytest.mark.skipif(not DIRECTORY, reason="POSTERIORDB does not name a clone of posteriordb")


@pytest.mark.parametrize("sampler", ["auto", "nuts", "hmc"])
@pytest.mark.parametrize(
    "name", ["eight_schools", "kidiq", "arK", "diamonds", "garch11", "low_dim_gauss_mix", "hmm_example"]
)
def test_means_and_mean_squares_match_the_reference(name, sampler):
    data = posteriordb.load_data(Path(DIRECTORY), name)
    tree = wb.sample(
        posteriordb.suite()[name]["model"], data, sampler=sampler, seed=1, draws=4000, diagnose=False
    )
    reference = posteriordb.reference(Path(DIRECTORY), name)
    assert len(reference) >= 4
    for element, (mean, mean_error, square, square_error) in reference.items():
        variable, *position = re.findall(r"\w+", element)
        draws = tree.posterior[variable].values[:, :, *map(int, position)]
        assert array_stats.mcse(draws) < 0.03 * draws.std()
        for values, exact, error in ((draws, mean, mean_error), (draws**2, square, square_error)):
            assert abs(values.mean() - exact) < 5 * np.hypot(error, array_stats.mcse(values)), element
