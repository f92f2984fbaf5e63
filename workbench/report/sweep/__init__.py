"""The one report of a sweep, from its table alone."""
