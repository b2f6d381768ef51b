# How often selector.base chooses each feature, over subsamples of the rows.
defaults:
  - /selector@base: lasso
  - _self_

_target_: harness.selectors.StabilitySelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
n_subsamples: 50
sample_fraction: 0.5
