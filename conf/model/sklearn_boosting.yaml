# scikit-learn's histogram boosting. A block named after a metric applies under that metric.
regression:
  _target_: sklearn.ensemble.HistGradientBoostingRegressor
classification:
  _target_: sklearn.ensemble.HistGradientBoostingClassifier
mae:
  loss: absolute_error
max_iter: 100
early_stopping: false  # its own random split would ignore groups and time, and fail on rare classes
space:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  max_leaf_nodes: {low: 4, high: 63, log: true}
  min_samples_leaf: {low: 2, high: 50, log: true}
  l2_regularization: {low: 0.001, high: 10.0, log: true}
