data {
  int T;
  vector[T] y;
}
transformed data {
  vector[T] squares = square(y);
}
parameters {
  real mu;
  real<lower=-1, upper=1> phi;
  real<lower=0> sigma;
  vector[T] shock;
}
model {
  vector[T] h;
  h[1] = shock[1] / sqrt(1 - square(phi));
  for (t in 2:T) h[t] = shock[t] + phi * h[t - 1];
  mu ~ normal(0, 5);
  sigma ~ std_normal();
  shock ~ std_normal();
  target += -0.5 * (T * mu + sigma * sum(h) + exp(-mu) * dot_product(squares, exp(-sigma * h)));
}
