# @package _global_
# The loss of octane number in a refinery. See docs/studies.md for the data.
defaults:
  - override /dataset: file
  - override /transforms: minmax
  - override /selector: octane
  - override /model: forest

seed: 42
dataset:
  target: ron_loss
  keep: [feed_*]
  drop: [product_*]  # known only afterwards; product_ron gives the target away
  time: time
transforms:
  max_missing: 0.8
  flag_blanks: false
  find_codes: false
selector:
  k: [3, 5, 10, 15, 23]  # with the seven feed properties, at most 30
search:
  pick: best
