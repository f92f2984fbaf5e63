# Three tilted clusters of simulated points, by EM and by three samplers. All find the true values.
# The report colours each point by its cluster, and draws each cluster's ellipses.
# For a file with columns a and b, delete `simulate`, and write `y = columns(a, b)` and `N = len(y)`.
model: gaussian_mixture_2d
simulate:
  values:
    w: [0.4, 0.35, 0.25]
    mu: [[-3, 0], [1, 3], [2.5, -1.5]]
    Sigma: [[[1, 0.6], [0.6, 1]], [[1.5, -0.5], [-0.5, 0.7]], [[0.5, 0], [0, 1.2]]]
estimates: [em]
samplers: [gibbs, nuts, pymc.nuts]
seed: 1
