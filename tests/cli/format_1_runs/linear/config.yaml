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
  - opens
transforms:
  derive:
  - _target_: harness.data.transforms.Log
    offset: 0.01
  scale:
  - _target_: harness.data.transforms.ClippedScaler
  max_missing: 0.8
  min_level_rows: 3
  max_levels: 64
selector:
  _target_: harness.selectors.FTestSelector
  k: 7
  fraction: null
  threshold: null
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
  folds: 3
  repeats: 1
