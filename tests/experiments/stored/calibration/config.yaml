# Written by `workbench run`. Running this file gives the same draws again.
kind: calibration
model: |
  # A coin's chance of heads, from a count of heads in n flips.
  # The prior is as strong as two heads and two tails, and the posterior is Beta(2 + heads, 2 + tails).
  p ~ Beta(2, 2)
  heads ~ Binomial(n, p)
data: {n: 20, heads: 14}
samplers: [exact]
chains: 1
thin: 1
seed: 1
relabel: true
replications: 20
ranked_draws: 99
max_draws: 20000
false_alarm_rate: 0.01
