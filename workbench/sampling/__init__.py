"""One sampler on one model: what to keep, how long to go on, and the DataTree that results."""
