# Split gains in our booster; selector.model=lightgbm, xgboost or catboost also serve.
defaults:
  - /model@model: null
  - _self_

_target_: harness.selectors.BoostingSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # a number, mean or median
