# Calibration of a hierarchy, over data sets that range from complete pooling to none.
# The schools and their standard errors are those of `eight_schools`. The effects are drawn anew.
kind: calibration
model: eight_schools
data:
  school:         [ A,  B,  C,  D,  E,  F,  G,  H]
  standard_error: [15, 10, 16, 11,  9, 11, 10, 18]
samplers: [auto, nuts]
replications: 500
seed: 1
