# How many particles does particle Gibbs need? On a hidden chain of six states, with simulated data.
# With more particles its ESS rises to that of `gibbs`, which draws each path exactly. Particles in one state
# share their work, so the time hardly changes. Two are too few, and the exit status is 3.
model: |
  K = 6
  stay ~ Beta(2, 2)
  sigma ~ HalfNormal(1)
  P = stay * eye(K) + (1 - stay) * (1 - eye(K)) / (K - 1)
  z[100] ~ MarkovChain(P)
  x ~ Normal(z, sigma)
simulate: {values: {stay: 0.9, sigma: 0.5}, seed: 1}
samplers: [particle_gibbs, gibbs]
keep: [stay, sigma]
draws: 1000
sweep:
  samplers.particle_gibbs.particles: [2, 4, 8, 16, 32, 64]
  seed: {from: 1, to: 5}
plot: [ess_per_second, least_ess, mean]
