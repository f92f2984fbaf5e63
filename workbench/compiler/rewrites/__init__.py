"""General rules that make a density cheaper or easier to sample, and leave the posterior as it is."""
