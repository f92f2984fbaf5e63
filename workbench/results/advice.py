"""What to try for each symptom, in the options that each sampler has."""

from collections.abc import Mapping

_REWRITE = "write hierarchical effects non-centred (`a = mu + tau * raw`, with `raw ~ Normal(0, 1)`)"
_UNSET = "leave `scale` and `proposal` out to have them tuned."
_SUMMED = "try `auto`, which sums discrete latents out if it can."

# symptom -> sampler -> advice. "" stands for any other sampler.
ADVICE: Mapping[str, Mapping[str, str]] = {
    "stuck": {
        "nuts": "Raise `target_accept` or `warmup`, and leave `step_size` out to have it tuned.",
        "hmc": "Lower `step_size`, or leave it out to have it tuned.",
        "metropolis": f"Lower `scale`, or {_UNSET}",
        "pymc.nuts": "Raise `target_accept` or `warmup`.",
        "pymc.hmc": "Raise `target_accept` or `warmup`.",
        "pymc.metropolis": "Lower `scale`, or raise `warmup`.",
        "gibbs": "Leave `step_size` and `scale` out of its block to have them tuned, or leave `blocks` out.",
        "": "Raise `warmup`, or try `nuts`.",
    },
    "stuck states": {
        "gibbs": f"Leave `blocks` out to have the states drawn together, raise `particles`, or {_SUMMED}",
        "particle_gibbs": f"Raise `particles`, use `gibbs`, or {_SUMMED}",
        "": f"Use `gibbs`, which draws the states together, or {_SUMMED}",
    },
    "modes": {
        "": "More draws are unlikely to help. Raise `chains` to look for further modes, and rule out those "
        "that make no sense by tighter priors, bounds or `ordered=True`.",
    },
    "slow": {
        "nuts": "Raise `draws`; centring and scaling the predictors often helps too.",
        "hmc": "Raise `draws` or `steps`, leave `steps` and `step_size` out to have them tuned, "
        "or try `nuts`.",
        "pymc.nuts": "Raise `draws`, or try `metric: dense` if parameters are correlated.",
        "pymc.hmc": "Raise `draws`, change `path_length`, or try `nuts`.",
        "gibbs": "The blocks are slow to mix: leave `step_size`, `steps` and `scale` out of the blocks to "
        f"have them tuned, raise `repeat`, `particles` or `draws`, or {_SUMMED}",
        "particle_gibbs": f"Raise `draws` or `particles`, or {_SUMMED}",
        "": "Raise `draws`, or try `nuts`.",
    },
    "coupled": {
        "gibbs": "Blocks that depend strongly on each other are slow to mix: raise `draws` (and any "
        f"`particles`), or {_SUMMED}",
    },
    "timid": {
        "metropolis": f"The proposal is too narrow: raise `scale`, or {_UNSET}",
        "pymc.metropolis": "The proposal is too narrow: raise `scale` or `warmup`.",
    },
    "bold": {
        "metropolis": f"The proposal is too wide or misplaced: lower `scale`, or {_UNSET}",
        "pymc.metropolis": "The proposal is too wide: lower `scale`, or raise `warmup`.",
    },
    "apart": {
        "": "Look at the traces: chains that stay apart mean several modes, or a parameter that the "
        "data and priors do not pin down. If they drift, raise `warmup`.",
    },
    "divergent": {
        "nuts": f"Raise `target_accept` to 0.95 or more (with no `step_size`), or {_REWRITE}.",
        "hmc": f"Lower `step_size`, or leave it out and raise `target_accept`, or {_REWRITE}.",
        "gibbs": f"In the `hmc` or `nuts` block, lower `step_size` or raise `target_accept`, or {_REWRITE}.",
        "": f"Raise `target_accept` to 0.95 or more, or {_REWRITE}.",
    },
    "energy": {"": f"Give scales priors with lighter tails, or {_REWRITE}."},
    "deep": {"": "Raise `max_tree_depth`, try `metric: dense`, or centre and scale the predictors."},
}


def advise(symptom: str, method: str) -> str:
    """The advice for this sampler, or nothing if the symptom does not apply to it."""
    method = "nuts" if method == "split_hmc" else method  # they have the same options
    return ADVICE[symptom].get(method, ADVICE[symptom].get("", ""))
