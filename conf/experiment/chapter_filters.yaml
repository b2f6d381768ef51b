# @package _global_
# The univariate scores side by side, with square-root features, each cut by a top fraction.
defaults:
  - override /dataset: breast_cancer
  - override /transforms: sqrt
  - override /model: linear

selector:
  fraction: [0.05, 0.1, 0.29, 0.5]
search:
  pick: best

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selector: variance,chi2,f_test,mutual_info
