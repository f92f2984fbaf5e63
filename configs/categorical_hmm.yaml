# Simulated rolls of a die that is sometimes swapped for one that favours six.
# One roll says little about the die, so the states are less certain than in the other hidden Markov models.
model: categorical_hmm
simulate:
  values:
    P: [[0.96, 0.04], [0.06, 0.94]]
    loaded: [0.06, 0.06, 0.06, 0.06, 0.06, 0.7]
estimates: [em]
samplers: [gibbs, nuts]
seed: 1
