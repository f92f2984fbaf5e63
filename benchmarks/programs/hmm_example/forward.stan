// The scaled forward pass for two states. Emissions are relative to the first state's, and the filter is one
// number: the probability that the next state is the second.
data {
  int N;
  int K;
  vector[N] y;
}
parameters {
  simplex[K] theta1;
  simplex[K] theta2;
  positive_ordered[K] mu;
}
model {
  mu ~ normal([3, 10], 1);
  vector[N] ratio = exp((mu[2] - mu[1]) * (y - 0.5 * (mu[1] + mu[2])));
  vector[N] scale;
  real second = 0.5;
  real persistence = theta2[2] - theta1[2];
  for (t in 1:N) {
    real weighted = second * ratio[t];
    scale[t] = 1 - second + weighted;
    second = theta1[2] + persistence * weighted / scale[t];
  }
  target += sum(log(scale)) - 0.5 * dot_self(y - mu[1]);
}
