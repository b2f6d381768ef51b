# @package _global_
# The split of nyc_energy, predicted from at most 15 features. See docs/studies.md.
defaults:
  - nyc_energy
  - override /transforms: none
  - override /selector: boosting
  - _self_

selector:
  threshold: null
  k: [10, 12, 15]
model:
  max_iter: 400
  learning_rate: 0.05
