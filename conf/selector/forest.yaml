# Importance in a random forest.
defaults:
  - /model@model: forest
  - _self_

_target_: harness.selectors.ForestSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
model:
  max_features: 0.33  # more than a predictor tries, so that noise columns get fewer splits
  min_samples_leaf: auto  # up to 5: the last splits fit noise, and credit it to many-valued columns
