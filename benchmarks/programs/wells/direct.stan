data {
  int N;
  array[N] int switched;
  vector[N] dist;
  vector[N] arsenic;
  vector[N] educ;
}
transformed data {
  vector[N] far = (dist - mean(dist)) / 100;
  vector[N] level = arsenic - mean(arsenic);
  matrix[N, 4] X = append_col(append_col(far, level), append_col(far .* level, educ / 4));
}
parameters {
  real alpha;
  vector[4] beta;
}
model {
  switched ~ bernoulli_logit_glm(X, alpha, beta);
}
