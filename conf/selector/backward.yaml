# Removes the feature that is missed least in inner cross-validation.
defaults:
  - /model@model: ridge
  - _self_

_target_: harness.selectors.BackwardSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
tol: null        # stop before a step that gains less; negative lets a step cost that much
folds: 5
metric: null     # the run's, if unset
