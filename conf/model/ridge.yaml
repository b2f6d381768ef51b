# As linear, but counts and amounts get ridge too. Stepwise selectors can update it column by column.
regression:
  _target_: sklearn.linear_model.Ridge
classification:
  _target_: harness.models.Logistic
survival:
  _target_: harness.models.TunedLinear
space:
  alpha: {low: 0.001, high: 1000.0, log: true}
