"""Point estimates: `em`, `mle` and `map`."""
