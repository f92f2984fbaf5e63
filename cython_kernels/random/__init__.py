"""Random numbers without the GIL."""
