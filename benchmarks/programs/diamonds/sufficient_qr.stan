data {
  int N;
  int K;
  vector[N] Y;
  matrix[N, K] X;
}
transformed data {
  int count = N;
  int columns = K;
  vector[N] outcome = Y;
  matrix[N, K] design = rep_matrix(1, N, K);
  for (k in 2:K) design[:, k] = X[:, k] - mean(X[:, k]);
#include least_squares.inc
}
parameters {
  vector[columns] z;
  real<lower=0> sigma;
}
model {
  vector[K] coefficients = estimate + whitener * z;
  target += std_normal_lupdf(coefficients[2:]) + student_t_lupdf(coefficients[1] | 3, 8, 10);
  sigma ~ student_t(3, 0, 10);
  target += -count * log(sigma) - (rss + square(scale) * dot_self(z)) / (2 * square(sigma));
}
generated quantities {
  real Intercept = estimate[1] + whitener[1] * z;
  vector[K - 1] b = estimate[2:] + whitener[2:] * z;
}
