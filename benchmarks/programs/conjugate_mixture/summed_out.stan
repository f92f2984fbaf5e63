// `mu` is ordered to keep chains out of the modes with swapped states, to which its prior leaves next to no mass.
data {
  int N;
  int K;
  vector[N] y;
  vector[K] centres;
}
parameters {
  simplex[K] w;
  ordered[K] mu;
  vector<lower=0>[K] variance;
}
model {
  mu ~ normal(centres, 1);
  variance ~ inv_gamma(3, 2);
  matrix[K, N] emissions;
  for (k in 1:K) emissions[k] = -0.5 * (log(variance[k]) + square(y - mu[k])' / variance[k]);
  target += sum(log(w' * exp(emissions)));
}
