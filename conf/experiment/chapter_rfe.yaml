# @package _global_
# California housing: linear elimination down to three features.
defaults:
  - override /dataset: california
  - override /selector: rfe
  - override /model: linear

dataset:
  target: MedHouseVal
selector:
  k: 3
search:
  pick: best
