# How many particles does particle Gibbs need? On a hidden chain of 100 steps, with simulated data.
# With more particles its ESS rises to that of `gibbs`, which draws each path exactly. Its time rises for ever.
model: |
  p1 ~ Uniform(0, 1)
  p2 ~ Uniform(0, 1)
  z[100] ~ MarkovChain([[p1, 1 - p1], [p2, 1 - p2]], init=[0.5, 0.5])
  x ~ Normal(z, 0.4)
simulate: {values: {p1: 0.95, p2: 0.05}, seed: 1}
samplers: [particle_gibbs, gibbs]
keep: [p1, p2]
draws: 1000
sweep:
  samplers.particle_gibbs.particles: [2, 3, 5, 10, 20, 50]
  seed: {from: 1, to: 8}
plot: [ess_per_second, least_ess, mean]  # an evaluation does not count its particles
