"""A module for each section of the output, with `TITLE`, `ORDER` and `run(plan) -> Section`."""
