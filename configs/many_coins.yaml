# Ten coins pooled: coin a shows 3 heads in 3 flips, yet its chance stays near the others'.
# The counts are made up.
model: many_coins
data:
  coin:  [a, b,  c,  d,  e,  f,  g,  h,   i,   j]
  flips: [3, 5, 10, 10, 20, 30, 50, 80, 100, 200]
  heads: [3, 1,  7,  4, 14, 13, 34, 37,  71, 112]
samplers:
  - nuts: {target_accept: 0.99}
seed: 1
