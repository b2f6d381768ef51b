# A chain for process data: variance, grey relational grade, independence, then a forest.
defaults:
  - /selector@stages.variance: variance
  - /selector@stages.grey: grey
  - /selector@stages.collinear: collinear
  - /selector@stages.forest: forest
  - _self_

_target_: harness.selectors.ChainSelector
k: null
stages:
  variance:
    threshold: 0.03
  grey:
    fraction: 0.7
  collinear:
    threshold: 0.8
