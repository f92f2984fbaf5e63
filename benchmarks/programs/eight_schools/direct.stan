data {
  int J;
  vector[J] y;
  vector[J] sigma;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[J] offset_;  // `offset` is a keyword
}
transformed parameters {
  vector[J] theta = mu + tau * offset_;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  offset_ ~ std_normal();
  y ~ normal(theta, sigma);
}
