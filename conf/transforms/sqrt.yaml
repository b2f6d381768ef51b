# Add sqrt_<name> beside each numeric column, then standardise.
derive:
  - _target_: harness.data.transforms.Sqrt
scale:
  - _target_: harness.data.transforms.ClippedScaler
max_missing: 0.8   # a feature with a larger share of missing cells is never chosen
min_level_rows: 3  # rarer levels share one indicator
max_levels: 64     # and so do those beyond the commonest
