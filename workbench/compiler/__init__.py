"""From a checked graph to a tape, or to a PyMC model."""
