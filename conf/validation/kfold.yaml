# Every row is scored once in each repeat.
folds: 5
repeats: 1
