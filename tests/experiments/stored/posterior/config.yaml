# Written by `workbench run`. Running this file gives the same draws again.
kind: posterior
model: |
  mu ~ Normal(0, 2)
  y ~ Normal(mu, 1)
data:
  y: [1.0, 2.0, 3.0, 2.5]
samplers: [exact]
estimates: [map]
checks: [loo, evidence]
chains: 2
draws: 100
thin: 1
seed: 1
relabel: true
