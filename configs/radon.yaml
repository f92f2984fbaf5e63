# A hierarchical regression on radon in 919 Minnesota homes. It needs a data file from posteriordb.
# Data: Gelman and Hill (2006), Data Analysis Using Regression and Multilevel/Hierarchical Models.
# Run it with: workbench run radon --set data=PATH/radon_mn.json.zip
model: radon
data:
  file: radon_mn.json.zip
  hint: >
    Get posterior_database/data/data/radon_mn.json.zip from https://github.com/stan-dev/posteriordb
    and add `--set data=PATH` with its path.
samplers: [auto, nuts]
seed: 1
