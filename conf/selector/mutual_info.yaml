# Mutual information between each feature and the target.
_target_: harness.selectors.MutualInfoSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
n_neighbors: 3
max_levels: 20   # whole numbers with up to this many values are discrete
