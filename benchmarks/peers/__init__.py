"""Other samplers and fitters: a module for each, in a package where a comparison has several.

A peer in `nuts` or `metropolis` has `variants(problem)`, which yields each `Variant` worth trying. One in
`nuts` is also given a `Shortlist`, and compiles nothing for the variants not on it.
"""

from importlib import import_module
from types import ModuleType

# The likeliest winners come first, because their speed sets the time after which later ones are stopped.
PEERS = {"nuts": ("stanli", "nutpie", "numpyro", "pymc"), "metropolis": ("emcee", "pymc")}


def peers_of(sampler: str) -> list[ModuleType]:
    return [import_module(f"benchmarks.peers.{sampler}.{name}") for name in PEERS[sampler]]
