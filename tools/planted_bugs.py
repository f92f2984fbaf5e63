"""The bugs that `make mutants` plants, each with a test that must notice it."""

from typing import NamedTuple


class Bug(NamedTuple):
    """`right` occurs once in the file. `test` is as pytest takes it, and may stand for several."""

    file: str
    right: str
    wrong: str
    test: str

    def planted_in(self, text: str) -> str:
        if (count := text.count(self.right)) != 1:
            raise LookupError(f"{self.file} has `{self.right.strip()}` {count} times, not once.")
        return text.replace(self.right, self.wrong)


INVARIANCE = "tests/samplers/test_invariance.py"
KNOWN = f"{INVARIANCE}::test_transition_leaves_a_known_distribution_invariant"
SWEEP = "tests/samplers/test_gibbs.py::test_a_sweep_leaves_the_joint_distribution_invariant"

BUGS = {
    "always accept": Bug(
        "cython_kernels/samplers/metropolis.pyx",
        "if not log_density > level:",
        "if False:",
        f"{KNOWN}[uniform steps]",
    ),
    "no Hastings ratio": Bug(
        "cython_kernels/samplers/metropolis.pyx",
        "self.consider(self.log_proposal - log_proposal, stream)",
        "self.consider(0, stream)",
        f"{INVARIANCE}::test_independence_proposal_leaves_a_known_distribution_invariant",
    ),
    "no Jacobian": Bug(
        "workbench/compiler/transforms.py",
        "(lower + exp(u), [u])",
        "(lower + exp(u), [])",
        f"{KNOWN}[nuts]",
    ),
    "a wrong subtree boundary": Bug(
        "cython_kernels/samplers/nuts.pyx",
        "self.grow(&beyond, span.far, depth - 1, stream)",
        "self.grow(&beyond, span.near, depth - 1, stream)",
        f"{KNOWN}[long nuts]",
    ),
    "a stale density between blocks": Bug(
        "cython_kernels/samplers/gibbs.pyx",
        "        self.transition.refresh()\n",
        "        if self.transition.log_density == 0:\n            self.transition.refresh()\n",
        f"{SWEEP}[Metropolis after a draw]",
    ),
    "a lost reference path": Bug(
        "cython_kernels/latent/paths.pyx",
        "<int>reference[t] if 0 <= reference[t] < states else 0",
        "choose(initial_at(&chain, t), states, stream)",
        f"{SWEEP}[particles on a chain]",
    ),
    "a subdivided step that cannot be retraced": Bug(
        "cython_kernels/samplers/hamiltonian.pyx",
        "        if 0 < halvings <= MOST_HALVINGS:\n",
        "        if 0 < halvings <= MOST_HALVINGS:\n            return True\n",
        f"{INVARIANCE}::test_subdivided_steps_leave_a_funnel_invariant[split]",
    ),
}
