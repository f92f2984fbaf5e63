# Simulated counts of events in two arms of a trial. The report marks the true values.
model: poisson_regression
data:
  arm:   [drug, drug, drug, drug, drug, drug, placebo, placebo, placebo, placebo, placebo, placebo]
  years: [1.0,  2.5,  4.0,  3.0,  5.5,  2.0,  1.5,     3.0,     4.5,     2.0,     5.0,     2.5]
simulate:
  values: {log_rate: 1.5, effect: -0.5}
samplers: [metropolis, nuts]
seed: 1
