"""Label switching: which latents' states are interchangeable, and how to put draws in one order."""
