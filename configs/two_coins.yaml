# Two coins compared. The mean of `b_is_better` is the probability that b has the greater chance.
# The counts are made up. The difference has mean 8/42, and b is better with probability about 0.96.
model: two_coins
data: {n_a: 40, heads_a: 18, n_b: 40, heads_b: 26}
samplers: [exact, nuts]
seed: 1
