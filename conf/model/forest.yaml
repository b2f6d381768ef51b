# Our random forest on 64 bins a column.
regression:
  _target_: harness.models.ForestRegressor
classification:
  _target_: harness.models.ForestClassifier
survival:  # for selector=forest, which gives it martingale residuals
  _target_: harness.models.ForestRegressor
n_estimators: 100
max_features: auto  # a third of the columns; for classes, their square root
min_samples_leaf: 1
max_depth: null
oob_score: true
space:
  max_features: {low: 0.1, high: 1.0}
  min_samples_leaf: {low: 1, high: 20, log: true}
