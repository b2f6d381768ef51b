# scikit-learn's random forest.
regression:
  _target_: sklearn.ensemble.RandomForestRegressor
classification:
  _target_: sklearn.ensemble.RandomForestClassifier
n_estimators: 100
space:
  max_features: {low: 0.1, high: 1.0}
  min_samples_leaf: {low: 1, high: 20, log: true}
