data {
  int N;
  vector[N] kid_score;
  vector[N] mom_hs;
  vector[N] mom_iq;
}
transformed data {
  int count = N;
  int columns = 4;
  matrix[N, 4] design = append_col(append_col(rep_vector(1, N), mom_hs), append_col(mom_iq, mom_hs .* mom_iq));
  vector[N] outcome = kid_score;
#include least_squares.inc
}
parameters {
  vector[columns] z;
  real<lower=0> sigma;
}
model {
  sigma ~ cauchy(0, 2.5);
  target += -count * log(sigma) - (rss + square(scale) * dot_self(z)) / (2 * square(sigma));
}
generated quantities {
  vector[4] beta = estimate + whitener * z;
}
