// The forward pass for two states, with each step's emissions summing to 1. That is scaling enough for a
// series this short, so the loop only multiplies and adds.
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
  vector[N] log_odds = (mu[2] - mu[1]) * (y - 0.5 * (mu[1] + mu[2]));
  vector[N] low = inv_logit(-log_odds);
  vector[N] high = 1 - low;
  real first = low[1];
  real second = high[1];
  for (t in 2:N) {
    real next = (first * theta1[1] + second * theta2[1]) * low[t];
    second = (first * theta1[2] + second * theta2[2]) * high[t];
    first = next;
  }
  target += log(first + second) - sum(log(low)) - 0.5 * dot_self(y - mu[1]);
}
