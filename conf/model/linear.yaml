# Ridge or logistic regression; for counts, amounts and survival, a Poisson, Tweedie or Cox model
# with a tuned penalty. Keys at the top level, such as alpha, apply to all.
regression:
  _target_: sklearn.linear_model.Ridge
classification:
  _target_: harness.models.Logistic
counts:
  _target_: harness.models.TunedLinear
amounts:
  _target_: harness.models.TunedLinear
survival:
  _target_: harness.models.TunedLinear
space:
  alpha: {low: 0.001, high: 1000.0, log: true}
