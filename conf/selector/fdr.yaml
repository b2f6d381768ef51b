# One column from each cluster that is shown to be needed. See docs/needed.md.
_target_: harness.selectors.FDRSelector
k: null          # one value or a list to sweep; by itself, the best k whether shown or not
fraction: null
threshold: null  # a q-value, or a list to sweep; with no cut given, the run's fdr
