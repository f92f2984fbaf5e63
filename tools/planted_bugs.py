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
REWRITES = "tests/compiler/test_rewrites.py::test_rewrite_fires_and_keeps_density_and_gradient"
LATENTS = "tests/compiler/test_latents.py"
STOPS = "tests/samplers/test_state.py::test_a_run_with_many_stops_equals_an_unbroken_one"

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
        "<Py_ssize_t>reference[t] if 0 <= reference[t] < states else 0",
        "choose(shares, states, stream)",
        f"{SWEEP}[particles on a chain]",
    ),
    "a reference that never counts among the placed particles": Bug(
        "cython_kernels/latent/paths.pyx",
        "if not uniform(stream) * expected < counts[kept]:",
        "if True:",
        "tests/samplers/test_particles.py::test_paths_have_their_enumerated_probabilities[3-6]",
    ),
    "a subdivided step that cannot be retraced": Bug(
        "cython_kernels/samplers/hamiltonian.pyx",
        "        if 0 < halvings <= MOST_HALVINGS:\n",
        "        if 0 < halvings <= MOST_HALVINGS:\n            if halvings:\n                return True\n",
        f"{INVARIANCE}::test_subdivided_steps_leave_a_funnel_invariant[split]",
    ),
    "no correction of a split trajectory": Bug(
        "cython_kernels/samplers/split.pyx",
        "end if uniform(stream) < rate else",
        "end if uniform(stream) < 1e300 * rate else",
        f"{INVARIANCE}::test_subdivided_steps_leave_a_funnel_invariant[split]",
    ),
    "no correction of an HMC trajectory": Bug(
        "cython_kernels/samplers/hmc.pyx",
        "end if uniform(stream) < rate else",
        "end if uniform(stream) < 1e300 * rate else",
        f"{KNOWN}[fixed hmc]",
    ),
    "a subtree that forgets half its weight": Bug(
        "cython_kernels/samplers/nuts.pyx",
        "        span.weight += beyond.weight\n",
        "",
        f"{KNOWN}[dense nuts]",
    ),
    "a slice that steps out evenly": Bug(
        "cython_kernels/samplers/slice.pyx",
        "<int>(MOST_WIDTHS * uniform(stream))",
        "MOST_WIDTHS // 2",
        f"{KNOWN}[narrow slice]",
    ),
    "no Jacobian of the warp": Bug(
        "cython_kernels/samplers/warp.pyx",
        "value += self.model.logp_grad(",
        "value = self.model.logp_grad(",
        f"{INVARIANCE}::test_a_fitted_warp_leaves_its_target_invariant",
    ),
    "the warp's Jacobian in the stored density": Bug(
        "cython_kernels/samplers/warp.pyx",
        "self.inner.log_density - self.warp.to_model(",
        "self.inner.log_density - 0 * self.warp.to_model(",
        f"{INVARIANCE}::test_the_stored_density_is_that_of_the_stored_draw[auto]",
    ),
    "adaptation after warm-up": Bug(
        "cython_kernels/samplers/chain.pyx",
        "if self.iteration <= self.warmup:",
        "if self.iteration > self.warmup:\n"
        "            self.adaptation.learn(self.iteration, moved, self.stream)\n"
        "        else:",
        f"{INVARIANCE}::test_adaptation_ends_with_warm_up",
    ),
    "merged rows without weights": Bug(
        "workbench/compiler/rewrites/merge_rows.py",
        "rows.total(_flat(weights, s.node))",
        "np.sign(rows.total(_flat(weights, s.node)))",
        REWRITES,
    ),
    "merged rows that lose earlier weights": Bug(
        "workbench/compiler/rewrites/merge_rows.py",
        "rows.total(_flat(weights, s.node))",
        "rows.total(np.ones(size))",
        REWRITES,
    ),
    "merged counts without exposures": Bug(
        "workbench/compiler/rewrites/merge_rows.py",
        "rows.total(np.exp(offset))",
        "rows.total(np.exp(0 * offset))",
        REWRITES,
    ),
    "a backward pass that only filters": Bug(
        "cython_kernels/latent/markov.pyx",
        "            after[j] *= ahead[j]\n",
        "",
        f"{LATENTS}::test_summing_out_equals_enumeration",
    ),
    "a backward pass in logs that only filters": Bug(
        "cython_kernels/latent/markov.pyx",
        "chain.filtered[(t - 1) * states + i] = smoothed[i]",
        "chain.filtered[(t - 1) * states + i] = exp(chain.filtered[(t - 1) * states + i])",
        f"{LATENTS}::test_a_long_chain_equals_the_forward_algorithm_in_logs",
    ),
    "a path drawn without its next state": Bug(
        "cython_kernels/latent/paths.pyx",
        "sequence, t, state)",
        "sequence, t, -1)",
        f"{LATENTS}::test_summing_out_equals_enumeration",
    ),
    "an adjoint that is not cleared": Bug(
        "cython_kernels/tape/gathers.pyx",
        "    if not is_added:\n        memset",
        "    if False:\n        memset",
        "tests/kernels/test_operations.py::test_array_operation_has_the_right_value_and_gradient[take]",
    ),
    "a conjugate Normal of the wrong spread": Bug(
        "workbench/compiler/conjugacy/draws.py",
        "/ sqrt(precision)",
        "/ precision",
        f"{SWEEP}[Normal slope]",
    ),
    "a conjugate Wishart one degree off": Bug(
        "workbench/compiler/conjugacy/draws.py",
        "unsqueeze(nu) - np.arange(size)",
        "unsqueeze(nu) + 1 - np.arange(size)",
        f"{SWEEP}[InverseWishart, shared]",
    ),
    "states relabelled by the inverse order": Bug(
        "workbench/compiler/symmetry/action.py",
        "np.argsort(orders, axis=1) + float(first)",
        "orders + float(first)",
        "tests/compiler/test_symmetry.py::test_every_order_keeps_the_joint_density_and_relabels_to_one_point",
    ),
    "a checkpoint without the step size": Bug(
        "cython_kernels/samplers/hamiltonian.pyx",
        "self.step_size = carried(packer, self.step_size)",
        "carried(packer, self.step_size)",
        f"{STOPS}[nuts]",
    ),
    "a checkpoint without the proposal's density": Bug(
        "cython_kernels/samplers/metropolis.pyx",
        "self.log_proposal = carried(packer, self.log_proposal)",
        "carried(packer, self.log_proposal)",
        f"{STOPS}[independence]",
    ),
}
