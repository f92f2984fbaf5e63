"""Other samplers and fitters: a module for each, in a package where a comparison has several.

A peer in `nuts` or `metropolis` has `variants(problem)`, which yields each `Variant` worth trying, and
`ORDER`. The likeliest winners come first, because their speed sets the time after which later ones are
stopped. A peer in `nuts` is also given a `Shortlist`, and compiles nothing for the variants not on it.
"""
