"""Whatever comes in, out comes an answer or one of the two errors. `FUZZ=100` multiplies the examples."""

import os
import signal
import warnings
from contextlib import contextmanager, suppress
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

import workbench as wb
from tests.fuzz import trials

EXAMPLES = {
    trials.nonsense_text: 100,
    trials.mutated_models: 8,
    trials.densities: 15,
    trials.rewrites: 10,
    trials.indices: 50,
    trials.translations: 2,
    trials.samplers: 15,
    trials.workflow: 6,
    trials.estimates: 6,
    trials.variates: 80,
    trials.lab_functions: 20,
    trials.expectations: 3,
    trials.arguments: 40,
    trials.library_configs: 12,
    trials.whole_runs: 2,
    trials.config_text: 20,
}
HANG_SECONDS = 120  # of the processor


@contextmanager
def ended_if_hung():
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail("This hangs."))
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


@pytest.mark.parametrize("trial", EXAMPLES, ids=lambda trial: trial.__name__)
def test_random_input_gives_an_answer_or_a_clear_error(trial, tmp_path):
    @settings(
        max_examples=EXAMPLES[trial] * int(os.environ.get("FUZZ", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, 2**32))
    def attempt(seed):
        with (
            ended_if_hung(),
            warnings.catch_warnings(action="ignore", category=wb.SuspectRunWarning),
            suppress(wb.InputError, wb.SamplingError),
        ):
            trial(Random(seed), note, tmp_path)

    attempt()
