"""Simulation-based calibration (Talts, Betancourt, Simpson, Vehtari and Gelman 2018).

Parameters are drawn from the prior, and data given those. If a sampler is right, the true values rank
uniformly among its draws.
"""
