# 14 heads in 20 flips: four samplers beside the exact answer, Beta(16, 8).
# All of them should find a mean of 2/3. With `draws` left out, each draws until it has converged.
# Try other flips: workbench run coin --set data.n=200 --set data.heads=140
model: coin
data: {n: 20, heads: 14}
samplers: [exact, metropolis, hmc, nuts, pymc.nuts]
seed: 1
