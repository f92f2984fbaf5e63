# A coin flip by flip: the report shows the prior narrowing to the posterior as flips arrive.
# The flips are made up. With 34 heads and 16 tails, the posterior is Beta(36, 18).
model: coin_flips
data:
  flip: [0, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 1,
         0, 1, 1, 0, 0, 1, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1, 1, 0, 1, 0, 1]
samplers: [exact, nuts]
seed: 1
