# Calibration of a mixture, whose components have no names: the truth and each draw have theirs sorted alike.
# The label of each row is ranked too. `gibbs` draws those labels, and `auto` sums them out.
kind: calibration
model: gaussian_mixture
data: {K: 2, N: 30}
samplers: [auto, gibbs]
replications: 300
seed: 1
