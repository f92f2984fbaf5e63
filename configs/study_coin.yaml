# The coin's posterior closing on its MLE, and both on the truth, as simulated flips add up.
# The prior's pull on the mean fades as 1 / n, while the posterior narrows only as 1 / sqrt(n).
model: coin
simulate:
  values: {p: 0.2}
samplers: [exact]
estimates: [mle]
sweep:
  data.n: [10, 30, 100, 300, 1000, 3000, 10000]
  seed: {from: 1, to: 30}
