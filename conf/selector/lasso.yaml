# The order in which features enter a lasso, linear or logistic.
_target_: harness.selectors.LassoSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
l1_ratio: 1.0    # below 1: the elastic net
alpha: null      # one penalty instead of the path: keeps its nonzero coefficients
