# Needs: pip install lightgbm
regression:
  _target_: lightgbm.LGBMRegressor
classification:
  _target_: lightgbm.LGBMClassifier
mae:
  objective: l1
n_estimators: 100
importance_type: gain
n_jobs: 1  # folds run in parallel instead
verbose: -1
space:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  num_leaves: {low: 4, high: 63, log: true}
  min_child_samples: {low: 2, high: 50, log: true}
