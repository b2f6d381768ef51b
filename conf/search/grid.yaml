# Every combination of the lists under selector and model.
method: grid
pick: best  # or smallest: the smallest subset tied with the best
