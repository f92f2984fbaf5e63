# Blocks of your own: HMC for the transition probabilities, and particle Gibbs for the path. Simulated data.
# `textbook` is valid, but seven steps of 0.001 go almost nowhere: it is judged suspect, and the exit
# status is 3. `tuned` leaves the step size to warm-up, and agrees with `auto`, which sums the path out.
model: two_state_chain
simulate:
  values: {p1: 0.8, p2: 0.3}
samplers:
  - gibbs:
      label: textbook
      blocks:
        - hmc: {variables: [p1, p2], step_size: 0.001, steps: 7, repeat: 2}
        - particle_gibbs: {variables: [z], particles: 20}
  - gibbs:
      label: tuned
      blocks:
        - hmc: {variables: [p1, p2], steps: 7, repeat: 2}
        - particle_gibbs: {variables: [z], particles: 20}
  - auto
keep: [p1, p2]
draws: 1000
seed: 1
