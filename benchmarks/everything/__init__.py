"""Every feature beside its peer, and at ten times the work. `features.py` has an entry for each.

A peer's script imports `cases`, `jobs`, `answers` and `costs`, so these import nothing that its own user
would not.
"""
