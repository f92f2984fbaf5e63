from pathlib import Path

import pytest

from benchmarks.plan import Plan
from benchmarks.problems import planned_posteriors

WITH_LATENTS = ["low_dim_gauss_mix", "hmm_example"]


def plan(*posteriors):
    return Plan(None, posteriors, seeds=1, cap=1, peers="measure", ours=True, out=Path())


@pytest.mark.parametrize("asked", [(), ("hmm_example",)])
def test_posteriors_with_latents_stay_out_of_the_suites_mean(asked):
    names = planned_posteriors(plan(*asked), "nuts")
    assert len(names) == 8
    assert not set(names) & set(WITH_LATENTS)


def test_naming_a_posterior_narrows_its_own_comparison_alone():
    assert planned_posteriors(plan("radon"), "nuts") == ["radon"]
    assert planned_posteriors(plan("radon"), "summed_out") == WITH_LATENTS
    assert planned_posteriors(plan("radon", "hmm_example"), "summed_out") == ["hmm_example"]
