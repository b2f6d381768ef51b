# @package _global_
# California housing: linear elimination down to three features.
defaults:
  - override /dataset: california
  - override /selector: rfe
  - override /model: linear

dataset:
  target: MedHouseVal
  time: null  # the file runs from district to district, and the chapter shuffles it
selector:
  k: 3
search:
  pick: best
