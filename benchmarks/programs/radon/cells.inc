// For transformed data: the count and mean of each county's two floors, and the sum of squares within them.
matrix[J, 2] counts = rep_matrix(0, J, 2);
matrix[J, 2] means = rep_matrix(0, J, 2);
real within = 0;
for (n in 1:N) {
  int j = county_idx[n];
  int level = floor_measure[n] > 0 ? 2 : 1;
  real step = log_radon[n] - means[j, level];
  counts[j, level] += 1;
  means[j, level] += step / counts[j, level];
  within += step * (log_radon[n] - means[j, level]);
}
vector[J] weight0 = sqrt(counts[:, 1]);
vector[J] weight1 = sqrt(counts[:, 2]);
vector[J] mean0 = means[:, 1];
vector[J] mean1 = means[:, 2];
