data {
  int N;
  int J;
  int K;
  array[N] int group;
  matrix[N, K] X;
  array[N] int y;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[K] beta;
  vector[J] a;
}
model {
  mu ~ normal(0, 5);
  tau ~ std_normal();
  beta ~ std_normal();
  a ~ normal(mu, tau);
  y ~ poisson_log_glm(X, a[group], beta);
}
