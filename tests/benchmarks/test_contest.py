import json
import sys
import time
from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.contest import run_field, run_seeds, survey
from benchmarks.posteriordb import suite
from benchmarks.problems import parameter_names
from benchmarks.processes import measure
from benchmarks.standings import Field, Result
from benchmarks.trials import Output, Problem, Variant

PROBLEM = Problem("normal", "", {}, ("x",), ("x",), 1000, {"x": (0.0, 0.0, 1.0, 0.0)})


def variant(form, setting, seconds, shift=0.0):
    def sample(request):
        end = time.process_time() + (0 if request.rehearsal else seconds)
        while time.process_time() < end:
            pass
        return np.random.default_rng(request.seed).normal(shift, size=(request.chains, request.draws))

    return Variant("peer", form, setting, sample, lambda x: Output({"x": x}))


def test_the_best_is_the_fastest_that_is_right():
    variants = [variant("direct", "wrong", 0, shift=1), variant("direct", "slow", 0.3), variant("qr", "", 0)]
    field = run_field(PROBLEM, variants, seeds=1, cap=10)
    assert field.best().name == "peer, qr"
    assert field.best(plain=True).name == "peer, direct, slow"


def test_a_hopeless_variant_is_stopped():
    field = run_field(PROBLEM, [variant("direct", "", 60)], seeds=1, cap=0.05)
    assert field.results[0].stopped_after == 0.05
    assert field.best() is None


def test_without_a_reference_peers_are_checked_against_each_other():
    variants = [variant("direct", "", 0), variant("qr", "", 0, shift=1)]
    field = run_field(replace(PROBLEM, reference={}), variants, seeds=1, cap=10)
    assert sum(result.rate > 0 for result in field.results) == 1


def test_saved_figures_give_the_same_rate():
    field = run_field(PROBLEM, [variant("direct", "", 0)], seeds=3, cap=10)
    assert Field.from_json(json.loads(json.dumps(asdict(field)))).best().rate == field.best().rate


@pytest.mark.parametrize(
    ("name", "data", "parameters"),
    [("arK", {"y", "K"}, ("alpha", "beta", "sigma")), ("eight_schools", {"y"}, ("mu", "tau", "offset"))],
)
def test_ess_is_taken_over_parameters_alone(name, data, parameters):
    assert parameter_names(suite()[name]["model"], data) == parameters


def test_peak_memory_is_the_commands_own(tmp_path):
    ballast = np.ones(200 * 2**20, dtype=np.uint8)
    usage = measure([sys.executable, "-c", "b'x' * (60 * 2**20)"], tmp_path)
    assert 60 < usage.mebibytes < ballast.nbytes / 2**20 / 2


def test_seeds_stop_once_the_median_cannot_win():
    entrant = variant("direct", "", 0)
    counts = [
        len(run_seeds(PROBLEM, entrant, PROBLEM.reference, 5, Result.of(entrant), to_beat).trials)
        for to_beat in (0, np.inf)
    ]
    assert counts == [5, 3]


def test_the_survey_holds_a_plain_form_only_against_plain_forms():
    variants = [variant("qr", "", 0), variant("direct", "", 0.05), variant("direct", "endless", 60)]
    shares = survey(PROBLEM, variants, cap=0.2)
    assert shares == {"peer, qr": 1, "peer, direct": 1, "peer, direct, endless": 0}


def test_one_stuck_screening_does_not_rule_a_variant_out():
    steady = variant("direct", "steady", 0.05)

    def sample(request):
        draws = np.random.default_rng(request.seed).normal(size=(4, request.draws))
        draws[0] *= not request.count
        draws[0] += 3 * request.count
        return draws

    field = run_field(PROBLEM, [steady, replace(steady, setting="unlucky", sample=sample)], seeds=1, cap=10)
    assert field.best().setting == "unlucky"
