// The data say much about each difficulty, so those stay centred.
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
  vector[I] a_raw;
  vector[I] b;
}
transformed parameters {
  vector[J] theta = sigma_theta * theta_raw;
  vector[I] a = exp(sigma_a * a_raw);
}
model {
  matrix[J, 1] ability = to_matrix(theta);
  vector[I] intercept = -a .* b;
  sigma_theta ~ cauchy(0, 2);
  sigma_a ~ cauchy(0, 2);
  sigma_b ~ cauchy(0, 2);
  mu_b ~ normal(0, 5);
  theta_raw ~ std_normal();
  a_raw ~ std_normal();
  b ~ normal(mu_b, sigma_b);
  for (i in 1:I) y[i] ~ bernoulli_logit_glm(ability, intercept[i], a[i:i]);
}
