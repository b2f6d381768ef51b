# Ridge or logistic regression. Keys at the top level, such as alpha, apply to both.
regression:
  _target_: sklearn.linear_model.Ridge
classification:
  _target_: harness.models.Logistic
space:
  alpha: {low: 0.001, high: 1000.0, log: true}
