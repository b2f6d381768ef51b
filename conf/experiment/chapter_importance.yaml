# @package _global_
# Diabetes: the features whose forest importance is above the mean.
defaults:
  - override /selector: forest
  - override /model: linear

selector:
  threshold: mean
  model:
    max_features: 1.0
    min_samples_leaf: 1
search:
  pick: best
