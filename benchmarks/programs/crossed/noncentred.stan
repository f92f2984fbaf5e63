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
  vector[S] a_raw;
  vector[I] b_raw;
}
transformed parameters {
  vector[S] a = sigma_a * a_raw;
  vector[I] b = sigma_b * b_raw;
}
model {
  mu ~ normal(0, 10);
  beta ~ std_normal();
  sigma_a ~ std_normal();
  sigma_b ~ std_normal();
  sigma ~ std_normal();
  a_raw ~ std_normal();
  b_raw ~ std_normal();
  y ~ normal((mu + a)[subject] + b[item] + beta * condition, sigma);
}
