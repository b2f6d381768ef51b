# Features that outdo shuffled copies of the table. The default sweep adds Boruta's own cut.
_target_: harness.selectors.BorutaSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
max_rounds: 50
alpha: 0.05
n_estimators: 100
max_depth: 7
