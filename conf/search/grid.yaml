# Every combination of the lists under selector and model.
method: grid
pick: smallest      # the smallest subset within the tolerance of the best; or best
tolerance: 0.01     # the share of the best subset's gain over the baseline that may be given up
max_features: null  # no larger subset is tried or delivered
