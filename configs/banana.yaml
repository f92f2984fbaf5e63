# A banana-shaped density: gradients follow the curve, and a random walk needs many more draws.
# The answer is known: means of 0, and standard deviations of 1 for x and 1.5 for y.
# The tips of the banana need short steps, which a high `target_accept` gives.
model: banana
samplers:
  - metropolis: {draws: 200000}
  - slice: {draws: 10000}
  - nuts: {target_accept: 0.99, draws: 4000}
seed: 1
