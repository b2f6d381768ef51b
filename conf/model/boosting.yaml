# Our boosted trees. They see blanks and categories as they are, stop early on inner rows, and
# train on the loss that suits the metric.
_target_: harness.models.Booster
space:
  max_leaf_nodes: {low: 4, high: 63, log: true}
  min_samples_leaf: {low: 2, high: 50, log: true}
  l2_regularization: {low: 0.01, high: 100.0, log: true}
