"""The peers' programs, in a folder for each posterior of suite.yaml and held_out.yaml.

A folder holds `FORM.stan` files, and `pymc_forms.py`, whose table `FORMS` holds functions that fill the
current PyMC model from the data. The form `direct` has the parameters as the model's text has them. Any other
form is the same posterior computed another way, in other coordinates or with its data reduced, and gives
those parameters as outputs. `benchmarks.trials.PLAIN` names the forms that at most change the centring.
No form integrates a continuous parameter out, and every form sums a discrete latent out.

The folders for `gibbs` hold `discrete.py`, a PyMC model that keeps the latents, and `summed_out.stan`,
which gives the answer that both samplers are held to.
"""
