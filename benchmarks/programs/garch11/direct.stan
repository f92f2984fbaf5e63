data {
  int T;
  vector[T] y;
  real sigma1;
}
parameters {
  real mu;
  real<lower=0> alpha0;
  real<lower=0, upper=1> alpha1;
  real<lower=0, upper=1 - alpha1> beta1;
}
model {
  vector[T - 1] shock = alpha0 + alpha1 * square(y[1:T - 1] - mu);
  vector[T] h;
  h[1] = square(sigma1);
  for (t in 2:T) h[t] = shock[t - 1] + beta1 * h[t - 1];
  target += -0.5 * (sum(log(h)) + sum(square(y - mu) ./ h));
}
