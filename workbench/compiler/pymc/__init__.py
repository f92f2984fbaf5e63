"""The graph as a PyMC model. Importing any module of this package imports PyMC."""
