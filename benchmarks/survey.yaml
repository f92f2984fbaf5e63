# Written by `python -m benchmarks.survey`. Each variant's ESS per second on one chain, as a share of the best
# that it competes with. It is 0 for one that was stopped because it could no longer win.
crossed:
  NumPyro, direct, dense: 0.0
  NumPyro, direct, diag: 0.12
  NumPyro, noncentred, dense: 0.0
  NumPyro, noncentred, diag: 0.09
  NumPyro, recentred, dense: 0.0
  NumPyro, recentred, diag: 0.42
  PyMC, direct, adapt_diag: 0.0
  PyMC, direct, adapt_full: 0.0
  PyMC, noncentred, adapt_diag: 0.0
  PyMC, noncentred, adapt_full: 0.0
  PyMC, recentred, adapt_diag: 0.0
  PyMC, recentred, adapt_full: 0.0
  nutpie, direct, diag: 0.32
  nutpie, direct, low_rank: 0.39
  nutpie, noncentred, diag: 0.29
  nutpie, noncentred, low_rank: 0.18
  nutpie, recentred, diag: 1.0
  nutpie, recentred, low_rank: 0.41
  stanli, direct, dense_e: 0.13
  stanli, direct, diag_e: 0.07
  stanli, noncentred, dense_e: 0.0
  stanli, noncentred, diag_e: 0.16
  stanli, recentred, dense_e: 0.0
  stanli, recentred, diag_e: 0.49
gaussian_process:
  NumPyro, direct, dense: 0.71
  NumPyro, direct, diag: 0.41
  PyMC, direct, adapt_diag: 0.0
  PyMC, direct, adapt_full: 0.27
  nutpie, direct, diag: 0.73
  nutpie, direct, low_rank: 1.0
  stanli, direct, dense_e: 0.59
  stanli, direct, diag_e: 0.5
