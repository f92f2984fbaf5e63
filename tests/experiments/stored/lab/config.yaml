# Written by `workbench run`. Running this file gives the same draws again.
kind: resample
data:
  a: [72, 69, 68, 66]
  b: [70, 65, 64]
analyses:
- permutation:
    statistic: mean
    of: [a, b]
    alternative: greater
seed: 1
