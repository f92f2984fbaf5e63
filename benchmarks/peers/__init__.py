"""Other samplers: a package for each comparison, and in it a module for each peer.

A peer's module has `variants(problem)`, which yields each `Variant` worth trying, and `ORDER`. The likeliest
winners come first, because their speed sets the time after which later ones are stopped.
"""
