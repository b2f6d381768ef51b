# Standardise, after pulling far-out values in.
derive: []
scale:
  - _target_: harness.data.transforms.ClippedScaler
max_missing: 1.0   # a feature with a larger share of blanks is never chosen
min_level_rows: 3  # rarer levels share one indicator
max_levels: 64     # a column with more is encoded by the target, out of fold
flag_blanks: true  # a numeric feature with blanks gets an indicator of them
find_codes: true   # whole numbers that act as labels become categorical
