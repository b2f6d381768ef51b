# As optuna, with trials drawn at random.
method: random
trials: 30      # in each training fold, and once more on all rows
timeout: null   # seconds for all the tuning; a run that reaches it cannot be repeated exactly
inner_folds: 3
pick: smallest      # the smallest subset within the tolerance of the best; or best
tolerance: 0.01     # the share of the best subset's gain over the baseline that may be given up
max_features: null  # no larger subset is tried or delivered
