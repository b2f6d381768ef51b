# How much the score worsens when a feature is shuffled among held-out inner rows.
defaults:
  - /model@model: null
  - _self_

_target_: harness.selectors.PermutationSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
folds: 3
repeats: 3
metric: null     # the run's, if unset
