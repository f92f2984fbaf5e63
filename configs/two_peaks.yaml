# A density with two peaks: local steps stay on the peak where they start, and long jumps find both.
# The two samplers that jump put 70% of their draws on the right. The chains of `nuts` disagree with
# each other, so it is judged suspect and the exit status is 3. Had all its chains started on one
# peak, R-hat would have seen nothing: run many chains, and compare samplers.
model: two_peaks
samplers:
  - metropolis: {label: long_steps, scale: 10}
  - metropolis: {label: independence, proposal: "Normal(0, 6)"}
  - nuts
chains: 16
draws: 5000
seed: 1
