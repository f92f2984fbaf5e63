# Calibration catches a biased sampler. The sign of x is unknown, and NUTS keeps to the peak that it starts on.
# Its chain looks healthy, but its posterior is too narrow. A proposal that jumps between the peaks passes.
kind: calibration
model: |
  x ~ Normal(0, 1)
  y ~ Normal(x**2, 0.2)
samplers:
  - nuts
  - metropolis: {proposal: "Normal(0, 1.5)", label: jumping}
replications: 500
seed: 1
