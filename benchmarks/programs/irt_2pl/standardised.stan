// Abilities on a unit scale, with a slope and an intercept for each item: the likelihood no longer sees
// sigma_theta, nor the ridge along which a and b trade off.
data {
  int I;
  int J;
  array[I, J] int y;
}
parameters {
  real<lower=0> sigma_theta;
  real<lower=0> sigma_a;
  real<lower=0> sigma_b;
  real mu_b;
  vector[J] theta_raw;
  vector[I] log_slope;
  vector[I] intercept;
}
transformed parameters {
  vector[I] log_a = log_slope - log(sigma_theta);
  vector[I] a = exp(log_a);
  vector[I] b = -intercept ./ a;
}
model {
  matrix[J, 1] ability = to_matrix(theta_raw);
  vector[I] slope = exp(log_slope);
  sigma_theta ~ cauchy(0, 2);
  sigma_a ~ cauchy(0, 2);
  sigma_b ~ cauchy(0, 2);
  mu_b ~ normal(0, 5);
  theta_raw ~ std_normal();
  target += normal_lupdf(log_a | 0, sigma_a);
  target += normal_lupdf(b | mu_b, sigma_b) - sum(log_a);  // with the Jacobian of intercept -> b
  for (i in 1:I) y[i] ~ bernoulli_logit_glm(ability, intercept[i], slope[i:i]);
}
generated quantities {
  vector[J] theta = sigma_theta * theta_raw;
}
