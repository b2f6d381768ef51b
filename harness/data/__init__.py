"""Reading, column types, checks, transforms and folds."""
