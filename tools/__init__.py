"""Checks of the kernels and of the tests themselves: `make sanitize` and `make mutants`."""
