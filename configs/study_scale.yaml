# How large should a Metropolis step be? Its scale against acceptance and ESS, in 1 and in 20 dimensions.
# Theory puts the best scale at 2.38 / sqrt(d), where acceptance is 0.44 for d = 1 and falls towards 0.234.
# Scales far from that are judged suspect, so the exit status is 3.
model: standard_normal
samplers: [metropolis]
draws: 2000
sweep:
  together: {data.d: [1, 20], thin: [1, 10]}  # a walk in 20 dimensions needs more steps
  samplers.metropolis.scale: {from: 0.16, to: 8, count: 14, log: true}
  seed: {from: 1, to: 5}
plot: [ess_per_evaluation, acceptance]
