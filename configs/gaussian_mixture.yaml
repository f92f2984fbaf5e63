# Three overlapping normal components in simulated data, by EM and by three samplers, from one model text.
# `gibbs` draws the labels z. `nuts` and `pymc.nuts` sum them out. All find the true values, and agree.
# For your own data, delete `simulate`, name a file with a column y, and write `N = len(y)` in the model.
model: gaussian_mixture
simulate:
  values: {w: [0.3, 0.45, 0.25], mu: [-4, 0, 4.5], variance: [0.5, 1, 1.5]}
estimates: [em]
samplers: [gibbs, nuts, pymc.nuts]
seed: 1
