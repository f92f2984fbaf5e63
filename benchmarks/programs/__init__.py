"""The peers' programs, in a folder for each posterior of suite.yaml that is benchmarked.

A folder holds `FORM.stan` files, and `pymc_forms.py`, whose table `FORMS` holds functions that fill the
current PyMC model from the data. The form `direct` has the parameters that suite.yaml has. Any other form
is the same posterior in other coordinates or with its data reduced, and gives those parameters as outputs.
No form integrates a continuous parameter out, and every form sums a discrete latent out.

The folders for `gibbs` hold `discrete.py`, a PyMC model that keeps the latents, and `summed_out.stan`,
which gives the answer that both samplers are held to.
"""
