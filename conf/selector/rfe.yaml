# Recursive elimination by a model's coefficients or importances.
defaults:
  - /model@model: ridge
  - _self_

_target_: harness.selectors.RFESelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
step: auto       # one at a time; a tenth while there are over 1,000 coefficients
importance: model  # its coefficients or gains; or shap, or permutation
