# A simulated series that switches among three regimes. Every method finds the true values.
# `em` is the Baum-Welch algorithm, `gibbs` draws whole paths by forward filtering and backward sampling,
# and `nuts` sums the paths out.
# The report shows the states along the series, and the transition matrix.
model: gaussian_hmm
simulate:
  values:
    P: [[0.94, 0.04, 0.02], [0.04, 0.92, 0.04], [0.03, 0.05, 0.92]]
    mu: [-3, 0, 3]
    variance: [1, 0.5, 1.5]
estimates: [em]
samplers: [gibbs, nuts]
seed: 1
