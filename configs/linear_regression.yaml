# A straight line through simulated points. The report marks the true values.
# For your own data, delete `simulate` and name a file with columns x and y: `data: points.csv`.
model: linear_regression
data:
  x: [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0, 6.5, 7.0, 7.5, 8.0, 8.5, 9.0, 9.5]
simulate:
  values: {intercept: 1, slope: 0.5, sigma: 0.8}
samplers: [metropolis, slice, nuts]
seed: 1
