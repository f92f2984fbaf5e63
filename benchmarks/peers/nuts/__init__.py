"""Peers on the posteriors of the suite. Their models are in `benchmarks.programs`."""
