# Grey relational grade against the target.
_target_: harness.selectors.GreySelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
rho: 0.5
align: true      # false: the classic form, blind to columns that fall as the target rises
matrix_features: 400  # the most in the full matrix
