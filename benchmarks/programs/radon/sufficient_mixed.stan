data {
  int N;
  int J;
  array[N] int county_idx;
  vector[N] floor_measure;
  vector[N] log_radon;
}
transformed data {
#include cells.inc
}
parameters {
  real mu_alpha;
  real mu_beta;
  real<lower=0> sigma_alpha;
  real<lower=0> sigma_beta;
  real<lower=0> sigma_y;
  vector[J] alpha;
  vector[J] beta_raw;
}
transformed parameters {
  vector[J] beta = mu_beta + sigma_beta * beta_raw;
}
model {
  mu_alpha ~ normal(0, 10);
  mu_beta ~ normal(0, 10);
  sigma_alpha ~ std_normal();
  sigma_beta ~ std_normal();
  sigma_y ~ std_normal();
  alpha ~ normal(mu_alpha, sigma_alpha);
  beta_raw ~ std_normal();
  real squares = within + dot_self(weight0 .* (alpha - mean0)) + dot_self(weight1 .* (alpha + beta - mean1));
  target += -N * log(sigma_y) - squares / (2 * square(sigma_y));
}
