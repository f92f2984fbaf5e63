// The scaled forward pass for any number of states, since stanli has no `hmm_marginal`.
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
  matrix[K, N] emissions;
  for (k in 1:K) emissions[k] = -0.5 * square(y - mu[k])';
  matrix[K, N] densities = exp(emissions);
  matrix[K, K] arriving = append_col(theta1, theta2);
  vector[K] next = rep_vector(1.0 / K, K);
  vector[N] scale;
  for (t in 1:N) {
    vector[K] joint = next .* densities[:, t];
    scale[t] = sum(joint);
    next = arriving * joint / scale[t];
  }
  target += sum(log(scale));
}
