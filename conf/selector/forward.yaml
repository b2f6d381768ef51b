# Adds the feature that helps most in inner cross-validation.
defaults:
  - /model@model: ridge
  - _self_

_target_: harness.selectors.ForwardSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
tol: null        # stop before a step that gains less
folds: 5
metric: null     # the run's, if unset
