# The F-test of each feature by itself.
_target_: harness.selectors.FTestSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
