"""From model text and data to a checked graph. Knows no sampler."""
