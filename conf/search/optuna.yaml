# Tune the cut and the model's space together with TPE, inside each training fold.
method: optuna
trials: 30      # in each training fold, and once more on all rows
timeout: null   # seconds for all the tuning; a run that reaches it cannot be repeated exactly
inner_folds: 3
pick: best  # or smallest: the smallest subset tied with the best
