# Calibration of a hidden Markov model: its transitions, its levels and the state at each step.
kind: calibration
model: gaussian_hmm
data: {K: 2, T: 40}
samplers: [auto, gibbs, particle_gibbs]
replications: 300
seed: 1
