# Features that tell near neighbours with different targets apart.
_target_: harness.selectors.ReliefFSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
n_neighbors: 10
n_samples: 2000  # rows whose neighbours are examined
