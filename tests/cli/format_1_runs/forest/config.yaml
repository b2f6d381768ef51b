# The config of a harness run.
seed: 0
metric: auto
n_jobs: 1
report: false
cache: false
cache_gb: 2
cluster: null
dataset:
  source: diabetes
  path: plant.csv
  target: yield
  drop:
  - grade
  keep:
  - site
  - built
transforms:
  derive: []
  scale:
  - _target_: harness.data.transforms.ClippedScaler
  max_missing: 0.8
  min_level_rows: 3
  max_levels: 64
selector:
  _target_: harness.selectors.FTestSelector
  k: 3
  fraction: null
  threshold: null
model:
  regression:
    _target_: harness.models.ForestRegressor
  classification:
    _target_: harness.models.ForestClassifier
  n_estimators: 8
  max_features: auto
  min_samples_leaf: 1
  max_depth: null
  oob_score: true
  space:
    max_features:
      low: 0.1
      high: 1.0
    min_samples_leaf:
      low: 1
      high: 20
      log: true
search:
  method: grid
  pick: best
validation:
  test_size: 0.25
  repeats: 1
