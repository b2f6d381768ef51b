# Stages in order. Sweep any of their keys: 'selector.stages.collinear.threshold=[0.6,0.8]'.
defaults:
  - /selector@stages.variance: variance
  - /selector@stages.collinear: collinear
  - /selector@stages.forest: forest
  - _self_

_target_: harness.selectors.ChainSelector
k: null          # k, fraction and threshold cut the last stage
fraction: null
threshold: null
stages:
  variance:
    threshold: 0.0
  collinear:
    threshold: 0.9
