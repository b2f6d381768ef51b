# Choose by cross-validation on the training rows; score on the held-out ones.
test_size: 0.25  # a share, or a number of rows
folds: 5
repeats: 1
