# @package _global_
# California housing: linear elimination down to three features.
defaults:
  - override /dataset: california
  - override /selector: rfe

dataset:
  target: MedHouseVal
selector:
  k: 3
