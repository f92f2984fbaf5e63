data {
  int N;
  array[N] int switched;
  vector[N] dist;
  vector[N] arsenic;
  vector[N] educ;
}
transformed data {
  vector[N] far = (dist - mean(dist)) / 100;
  vector[N] level = arsenic - mean(arsenic);
  matrix[N, 4] X = append_col(append_col(far, level), append_col(far .* level, educ / 4));
  row_vector[4] centre = rep_row_vector(1.0 / N, N) * X;
  matrix[N, 4] centred = X - rep_matrix(centre, N);
  matrix[4, 4] R_inverse = inverse(cholesky_decompose(centred' * centred / N)');
  matrix[N, 4] Q = centred * R_inverse;
}
parameters {
  real intercept;
  vector[4] z;
}
model {
  switched ~ bernoulli_logit_glm(Q, intercept, z);
}
generated quantities {
  vector[4] beta = R_inverse * z;
  real alpha = intercept - centre * beta;
}
