# The config of a harness run.
seed: 0
metric: auto
n_jobs: -1
report: false
cache: false
cache_gb: 2
cluster: null
dataset:
  source: diabetes
  filter:
  - column: age
    max: 30
transforms:
  derive: []
  scale:
  - _target_: harness.data.transforms.ClippedScaler
  max_missing: 0.8
  min_level_rows: 3
  max_levels: 64
selector:
  model:
    regression:
      _target_: sklearn.linear_model.Ridge
    classification:
      _target_: harness.models.Logistic
    space:
      alpha:
        low: 0.001
        high: 1000.0
        log: true
  _target_: harness.selectors.ForwardSelector
  k:
  - 1
  - 2
  - 4
  fraction: null
  tol: null
  folds: 5
  metric: null
model:
  regression:
    _target_: sklearn.linear_model.Ridge
  classification:
    _target_: harness.models.Logistic
  space:
    alpha:
      low: 0.001
      high: 1000.0
      log: true
search:
  method: grid
  pick: best
validation:
  folds: 5
  repeats: 1
