// Each component's log density is a quadratic in y. The first is summed from the data's moments, which leaves
// one softplus of the log odds for each row.
data {
  int N;
  vector[N] y;
}
transformed data {
  matrix[N, 3] powers = append_col(rep_vector(1, N), append_col(y, square(y)));
  row_vector[3] totals = rep_row_vector(1, N) * powers;
}
parameters {
  ordered[2] mu;
  vector<lower=0>[2] sigma;
  real<lower=0, upper=1> theta;
}
model {
  mu ~ normal(0, 2);
  sigma ~ normal(0, 2);
  theta ~ beta(5, 5);
  vector[2] precision = inv_square(sigma);
  vector[2] level = log([theta, 1 - theta]' ./ sigma) - 0.5 * square(mu) .* precision;
  vector[3] first = [level[1], mu[1] * precision[1], -0.5 * precision[1]]';
  vector[3] second = [level[2], mu[2] * precision[2], -0.5 * precision[2]]';
  target += totals * first + sum(log1p_exp(powers * (second - first)));
}
