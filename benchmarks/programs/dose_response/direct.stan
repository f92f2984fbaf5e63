data {
  int N;
  vector[N] dose;
  vector[N] y;
}
transformed data {
  vector[N] log_dose = log(dose);
}
parameters {
  real baseline;
  real effect;
  real<lower=0> ed50;
  real<lower=0> hill;
  real<lower=0> sigma;
}
model {
  baseline ~ normal(0, 20);
  effect ~ normal(0, 100);
  ed50 ~ lognormal(3, 1.5);
  hill ~ lognormal(0, 0.5);
  sigma ~ normal(0, 10);
  y ~ normal(baseline + effect * inv_logit(hill * (log_dose - log(ed50))), sigma);
}
