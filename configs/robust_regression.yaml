# A line through points with three outliers, read from a CSV file.
# The points are made up: y = 1 + 0.5 x plus noise, with three of the last values lowered by 8.
# The slope comes out near 0.5. To see the outliers flatten it, add --set model=linear_regression
model: robust_regression
data: outliers.csv
samplers: [nuts, slice]
seed: 1
