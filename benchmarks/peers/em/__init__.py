"""Peers that run EM, from their own default starts, with no priors or regularisation.

Each has `fit(task, seed, iterations, tolerance)`, where the tolerance is a gain in log likelihood for each
row and None means never to stop early, and `score(task, values)`. Values are named as in `benchmarks.fits`.
"""
