// The subjects' effects are centred on the intercept, with which they would otherwise trade off.
data {
  int N;
  int S;
  int I;
  array[N] int subject;
  array[N] int item;
  vector[N] condition;
  vector[N] y;
}
parameters {
  real mu;
  real beta;
  real<lower=0> sigma_a;
  real<lower=0> sigma_b;
  real<lower=0> sigma;
  vector[S] level;
  vector[I] b;
}
model {
  mu ~ normal(0, 10);
  beta ~ std_normal();
  sigma_a ~ std_normal();
  sigma_b ~ std_normal();
  sigma ~ std_normal();
  level ~ normal(mu, sigma_a);
  b ~ normal(0, sigma_b);
  y ~ normal(level[subject] + b[item] + beta * condition, sigma);
}
generated quantities {
  vector[S] a = level - mu;
}
