// `mu` is ordered to keep chains out of the modes with swapped states, to which its prior leaves next to no mass.
data {
  int N;
  int K;
  vector[N] y;
  vector[K] centres;
}
parameters {
  array[K] simplex[K] P;
  ordered[K] mu;
  vector<lower=0>[K] variance;
}
model {
  mu ~ normal(centres, 1);
  variance ~ inv_gamma(3, 2);
  matrix[K, N] emissions;
  for (k in 1:K) emissions[k] = -0.5 * (log(variance[k]) + square(y - mu[k])' / variance[k]);
  matrix[K, N] densities = exp(emissions);
  matrix[K, K] arriving;
  for (k in 1:K) arriving[:, k] = P[k];
  vector[K] next = rep_vector(1.0 / K, K);
  vector[N] scale;
  for (t in 1:N) {
    vector[K] joint = next .* densities[:, t];
    scale[t] = sum(joint);
    next = arriving * joint / scale[t];
  }
  target += sum(log(scale));
}
