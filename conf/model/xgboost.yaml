# Needs: pip install xgboost
regression:
  _target_: xgboost.XGBRegressor
classification:
  _target_: xgboost.XGBClassifier
mae:
  objective: reg:absoluteerror
n_estimators: 100
learning_rate: 0.1
importance_type: total_gain
n_jobs: 1  # folds run in parallel instead
space:
  learning_rate: {low: 0.02, high: 0.3, log: true}
  max_depth: {low: 2, high: 8}
  min_child_weight: {low: 1.0, high: 30.0, log: true}
