// A row's probability is Phi of its predictor times its sign, and Phi(x) is erfc(-x / sqrt(2)) / 2.
data {
  int N;
  int K;
  matrix[N, K] X;
  vector[N] y;
}
transformed data {
  vector[N] signs = (1 - 2 * y) / sqrt(2);
  matrix[N, K + 1] design = diag_pre_multiply(signs, append_col(rep_vector(1, N), X));
}
parameters {
  real alpha;
  vector[K] beta;
}
model {
  alpha ~ normal(0, 5);
  beta ~ normal(0, 2);
  target += sum(log(erfc(design * append_row(alpha, beta))));
}
