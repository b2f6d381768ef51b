# For each size, the best subset found by elimination, forward steps and swaps on inner folds.
_target_: harness.selectors.AutoSelector
k: null          # one value or a list to sweep; with no cut given, up to about twenty are swept
fraction: null
