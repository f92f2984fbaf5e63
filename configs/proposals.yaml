# A Metropolis proposal too narrow, right and too wide, on the coin. Compare the traces.
# Narrow steps are nearly all accepted and get nowhere. Wide ones are nearly all refused.
# `scale` is in log-odds, where the posterior's standard deviation is 0.44: the best step is 2.4 of those.
# `narrow` and `wide` are judged suspect, so the exit status is 3.
model: coin
data: {n: 20, heads: 14}
samplers:
  - exact
  - metropolis: {label: narrow, scale: 0.03}
  - metropolis: {label: right, scale: 1.05}
  - metropolis: {label: wide, scale: 50}
draws: 2000
seed: 1
