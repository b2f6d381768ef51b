# The config of a harness run.
seed: 0
metric: auto
fdr: auto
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
  _target_: harness.selectors.AutoSelector
  k:
  - 2
  - 4
  fraction: null
model:
  linear:
    regression:
      _target_: sklearn.linear_model.Ridge
    classification:
      _target_: harness.models.Logistic
    counts:
      _target_: harness.models.TunedLinear
    amounts:
      _target_: harness.models.TunedLinear
    survival:
      _target_: harness.models.TunedLinear
    space:
      alpha:
        low: 0.001
        high: 1000.0
        log: true
  boosting:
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
search:
  method: grid
  pick: smallest
  tolerance: 0.01
  max_features: null
validation:
  folds: 3
  repeats: 1
