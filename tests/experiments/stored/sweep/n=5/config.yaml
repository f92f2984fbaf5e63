# Written by `workbench run`. Running this file gives the same draws again.
kind: posterior
model: |
  p ~ Beta(2, 2)
  heads ~ Binomial(n, p)
data: {n: 5, heads: 14}
estimates: [mle]
seed: 1
