// For transformed data, given `design` (count by columns) and `outcome`.
// With coefficients = estimate + whitener * z, the residual sum of squares is rss + scale^2 * z'z.
// stanli has no QR here, and the Cholesky factor of the cross product is the same R.
matrix[columns, columns] R_inverse = inverse(cholesky_decompose(design' * design)');
vector[columns] estimate = R_inverse * (R_inverse' * (design' * outcome));
real rss = dot_self(outcome - design * estimate);
real scale = sqrt(rss / count);
matrix[columns, columns] whitener = scale * R_inverse;
