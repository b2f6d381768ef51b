# @package _global_
# Greedy forward search by AUC on a synthetic table, until a step gains next to nothing.
defaults:
  - override /dataset: synthetic
  - override /selector: forward
  - override /model: linear

metric: roc_auc
dataset:
  rows: 1000
  features: 100
  classes: 2
selector:
  tol: 0.002
search:
  pick: best
