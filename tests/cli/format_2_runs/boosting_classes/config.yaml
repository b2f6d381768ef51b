# The config of a harness run.
seed: 0
metric: f1
fdr: auto
n_jobs: 1
report: false
cache: false
cache_gb: 2
cluster: null
dataset:
  source: diabetes
  path: plant.csv
  target: grade
  drop:
  - yield
  bundles:
    probe:
    - heat
    - flow
transforms:
  derive: []
  scale:
  - _target_: harness.data.transforms.ClippedScaler
  max_missing: 1.0
  min_level_rows: 3
  max_levels: 64
  flag_blanks: true
  find_codes: true
selector:
  _target_: harness.selectors.FTestSelector
  k: 3
  fraction: null
  threshold: null
model:
  _target_: harness.models.Booster
  space:
    max_leaf_nodes:
      low: 4
      high: 63
      log: true
    min_samples_leaf:
      low: 2
      high: 50
      log: true
    l2_regularization:
      low: 0.01
      high: 100.0
      log: true
  max_iter: 8
search:
  method: grid
  pick: smallest
  tolerance: 0.01
  max_features: null
validation:
  folds: 3
  repeats: 1
