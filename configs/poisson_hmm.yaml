# Simulated counts with quiet and busy spells. Every method finds the true values.
# The 200 states are few enough to be stored, so the report shows the true path under the most probable one.
model: poisson_hmm
simulate:
  values: {P: [[0.95, 0.05], [0.1, 0.9]], rate: [2, 7]}
estimates: [em]
samplers: [gibbs, particle_gibbs, nuts]
seed: 1
