# How many components has a mixture? BIC from EM beside LOO from Gibbs, on data simulated from three.
# BIC is lowest at 3. LOO rises up to 3 and is then level, since a spare component costs predictions little.
# Spare components mix badly and are judged suspect, so the exit status is 3.
model: gaussian_mixture
data: [three_groups.csv, {N: 200}]
estimates:
  - em: {restarts: 4, tolerance: 1e-8}
samplers: [gibbs]
checks: [loo]
keep: [w, mu, variance]
draws: 2000
sweep:
  data.K: {from: 1, to: 6}
  seed: {from: 1, to: 3}
plot: [bic, loo]
