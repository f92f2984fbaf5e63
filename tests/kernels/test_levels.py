"""The other builds of the kernels, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from cython_kernels.dispatch import LEVEL, LEVELS
from cython_kernels.tape import arithmetic

ROOT = Path(__file__).parents[2]
NUMERICAL = [
    "tests/kernels/test_operations.py",
    "tests/kernels/test_hamiltonian.py",
    "tests/kernels/test_lanes.py::test_a_seed_gives_the_words_of_the_plain_algorithm",
    "tests/language/test_draws.py::test_each_element_follows_its_own_arguments",
    "tests/compiler/test_fusion.py",
    "tests/compiler/test_latents.py",
    "tests/language/test_distributions.py",
    "tests/language/test_truncation.py",
    "tests/language/test_joint.py",
    "tests/language/test_numpy_draws.py",
    "tests/language/test_functions.py",
    "tests/samplers/test_invariance.py::test_transition_leaves_a_known_distribution_invariant",
]


def test_the_chosen_build_is_the_one_imported():
    assert Path(arithmetic.__file__).parts[-3] == LEVEL


@pytest.mark.parametrize("level", [level for level in LEVELS if level != LEVEL])
def test_numerical_tests_pass_on_another_level(level):
    chosen = f"{Path(__file__).relative_to(ROOT)}::test_the_chosen_build_is_the_one_imported"
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", chosen, *NUMERICAL]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"WORKBENCH_CPU": level}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]
