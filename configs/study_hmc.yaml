# HMC's step size and number of steps, as heat maps, on a standard normal in 10 dimensions.
# A trajectory of length step_size * steps near pi / 2 gives an independent draw. Near pi it only changes
# sign, and near 2 pi it comes back. Past a step of 2 the integrator is unstable.
# Many settings are judged suspect, so the exit status is 3.
model: standard_normal
data: {d: 10}
samplers: [hmc]
draws: 1000
sweep:
  samplers.hmc.step_size: [0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.6, 2.1]
  samplers.hmc.steps: [1, 2, 3, 4, 6, 8, 16]
  seed: {from: 1, to: 3}
plot: {measures: [ess_per_evaluation, acceptance], x: samplers.hmc.step_size}
