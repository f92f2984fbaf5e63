# Which sampler copes with many dimensions? ESS per second of Metropolis, HMC, NUTS and PyMC's NUTS.
# In theory, ESS per evaluation falls as 1 / d for a random walk, and as d to the -1/4 with gradients.
# Most of this study's time goes to PyMC. To leave it out: --set 'samplers=[metropolis, hmc, nuts]'
model: standard_normal
samplers: [metropolis, hmc, nuts, pymc.nuts]
sweep:
  data.d: [2, 4, 8, 16, 32]
  seed: {from: 1, to: 3}
plot: [ess_per_second, ess_per_evaluation, acceptance, seconds]
