data {
  int K;
  int T;
  vector[T] y;
}
transformed data {
  int count = T - K;
  int columns = K + 1;
  vector[count] outcome = y[K + 1:T];
  matrix[count, columns] design = rep_matrix(1, count, columns);
  for (k in 1:K) design[:, k + 1] = y[K + 1 - k:T - k];
#include least_squares.inc
}
parameters {
  vector[columns] z;
  real<lower=0> sigma;
}
model {
  target += normal_lupdf(estimate + whitener * z | 0, 10);
  sigma ~ cauchy(0, 2.5);
  target += -count * log(sigma) - (rss + square(scale) * dot_self(z)) / (2 * square(sigma));
}
generated quantities {
  real alpha = estimate[1] + whitener[1] * z;
  vector[K] beta = estimate[2:] + whitener[2:] * z;
}
