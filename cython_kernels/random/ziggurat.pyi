"""Has only a C interface."""
