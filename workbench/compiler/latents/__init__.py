"""Sums discrete latents out, by variable elimination that is vectorised over plates."""
