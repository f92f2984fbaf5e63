"""Peers on the posteriors of the suite and the held-out models. Their models are in `benchmarks.programs`."""
