# Chi-squared of counts against classes.
_target_: harness.selectors.Chi2Selector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
