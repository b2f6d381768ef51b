# Variance, whatever the target.
_target_: harness.selectors.VarianceSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
scale: minmax    # none: in the columns' own units
