"""The MCMC workbench."""
