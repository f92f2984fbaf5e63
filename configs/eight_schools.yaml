# Eight schools: the effect of coaching on test scores, partly pooled. mu is near 4.4 and tau near 3.6.
# Data, rounded: D. B. Rubin (1981), Estimation in parallel randomized experiments,
# Journal of Educational Statistics 6(4), 377-401.
model: eight_schools
data:
  school:         [ A,  B,  C,  D,  E,  F,  G,  H]
  effect:         [28,  8, -3,  7, -1,  1, 18, 12]
  standard_error: [15, 10, 16, 11,  9, 11, 10, 18]
samplers:
  - auto
  - nuts: {target_accept: 0.99}
seed: 1
