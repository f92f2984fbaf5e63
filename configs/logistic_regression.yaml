# Simulated responses to a dose. The report marks the true values.
model: logistic_regression
data:
  dose: [-2, -2, -2, -2, -2, -2, -2, -2, -2, -2, -2, -2,
         -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1,
          0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
          1,  1,  1,  1,  1,  1,  1,  1,  1,  1,  1,  1,
          2,  2,  2,  2,  2,  2,  2,  2,  2,  2,  2,  2]
simulate:
  values: {intercept: -0.5, slope: 1.2}
samplers:
  - metropolis
  - hmc: {target_accept: 0.95}
  - nuts
seed: 1
