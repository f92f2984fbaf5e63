# Do the samplers get a regression right? True values from the prior should rank uniformly among their draws.
# Only the predictor is data: each replication draws its own y. Add `pymc.nuts` to the list to test that too.
kind: calibration
model: linear_regression
data:
  x: [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0, 6.5, 7.0, 7.5, 8.0, 8.5, 9.0, 9.5]
samplers: [auto, nuts, hmc, slice, metropolis, gibbs]
replications: 1000
seed: 1
