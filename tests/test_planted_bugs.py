"""The tests can fail: each bug is planted in a copy of the source, and must be caught there."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from cython_kernels.dispatch import LEVELS

ROOT = Path(__file__).parents[1]
INVARIANCE = "tests/samplers/test_invariance.py"
KNOWN = f"{INVARIANCE}::test_transition_leaves_a_known_distribution_invariant"
SWEEP = "tests/samplers/test_gibbs.py::test_a_sweep_leaves_the_joint_distribution_invariant"

# The file, its right text, the wrong text, and the test that must notice.
BUGS = {
    "always accept": (
        "cython_kernels/samplers/metropolis.pyx",
        "if not log_density > level:",
        "if False:",
        f"{KNOWN}[uniform steps]",
    ),
    "no Hastings ratio": (
        "cython_kernels/samplers/metropolis.pyx",
        "self.consider(self.log_proposal - log_proposal, stream)",
        "self.consider(0, stream)",
        f"{INVARIANCE}::test_independence_proposal_leaves_a_known_distribution_invariant",
    ),
    "no Jacobian": (
        "workbench/compiler/transforms.py",
        "(lower + exp(u), [u])",
        "(lower + exp(u), [])",
        f"{KNOWN}[nuts]",
    ),
    "a wrong subtree boundary": (
        "cython_kernels/samplers/nuts.pyx",
        "self.grow(&beyond, span.far, depth - 1, stream)",
        "self.grow(&beyond, span.near, depth - 1, stream)",
        f"{KNOWN}[long nuts]",
    ),
    "a subdivided step that cannot be retraced": (
        "cython_kernels/samplers/hamiltonian.pyx",
        "        if 0 < halvings <= MOST_HALVINGS:\n",
        "        if 0 < halvings <= MOST_HALVINGS:\n            return True\n",
        f"{INVARIANCE}::test_subdivided_steps_leave_a_funnel_invariant[split]",
    ),
    "a stale density between blocks": (
        "cython_kernels/samplers/gibbs.pyx",
        "        self.transition.refresh()\n",
        "        if self.transition.log_density == 0:\n            self.transition.refresh()\n",
        f"{SWEEP}[Metropolis after a draw]",
    ),
    "a lost reference path": (
        "cython_kernels/latent/paths.pyx",
        "<int>reference[t] if 0 <= reference[t] < states else 0",
        "choose(initial_at(&chain, t), states, stream)",
        f"{SWEEP}[particles on a chain]",
    ),
}


def rebuild(copy, source):
    """One kernel, for the baseline level and without optimisation."""
    generated = copy / "planted.c"
    directives = "cdivision=True,boundscheck=False,wraparound=False,auto_pickle=False"
    subprocess.run(
        [sys.executable, "-m", "cython", "-3", "-X", directives, source, "-o", generated],
        cwd=copy,
        check=True,
    )
    inner = Path(source).relative_to("cython_kernels").with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))
    includes = [sysconfig.get_path("include"), np.get_include(), copy / "cython_kernels/maths"]
    command = [
        *shlex.split(sysconfig.get_config_var("LDSHARED")),
        "-fPIC",
        "-w",
        *(f"-I{i}" for i in includes),
        generated,
    ]
    libraries = [f"-L{Path(np.__file__).parent / 'random/lib'}", "-lnpyrandom", "-lm"]
    subprocess.run([*command, *libraries, "-o", copy / "cython_kernels/levels/baseline" / inner], check=True)


@pytest.mark.parametrize("name", BUGS)
def test_planted_bug_is_caught(name, tmp_path):
    source, right, wrong, test = BUGS[name]
    for folder in ("cython_kernels", "workbench", "tests"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", *LEVELS[1:])
        )
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    text = (tmp_path / source).read_text()
    assert text.count(right) == 1
    (tmp_path / source).write_text(text.replace(right, wrong))
    if source.endswith(".pyx"):
        rebuild(tmp_path, source)
    command = [sys.executable, "-m", "pytest", "-q", test]
    environment = os.environ | {"WORKBENCH_CPU": "baseline"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    # It must fail on a statistical assertion, and not because the copy is broken.
    assert re.search(r"^>\s+assert (min\(p_values\)|\(after != before\))", done.stdout, re.M), done.stdout[
        -2000:
    ]
    assert "1 failed" in done.stdout
