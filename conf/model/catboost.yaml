# Needs: pip install catboost
regression:
  _target_: catboost.CatBoostRegressor
classification:
  _target_: catboost.CatBoostClassifier
mae:
  loss_function: MAE
iterations: 200
learning_rate: 0.1
thread_count: 1  # folds run in parallel instead
verbose: 0
allow_writing_files: false
space:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  depth: {low: 3, high: 8}
  l2_leaf_reg: {low: 1.0, high: 30.0, log: true}
