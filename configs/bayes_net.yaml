# The other nodes of a net, given X4 = 1 and X5 = 0: exactly, by variable elimination, and by Gibbs sampling.
# The evidence is 0.1855, and X1, X2 and X3 are 1 with probabilities 0.6261, 0.7817 and 0.2642.
# Ask another question with, for example, `--set data.X5=1`.
model: bayes_net
data: {X4: 1, X5: 0}
samplers: [exact, gibbs]
seed: 1
