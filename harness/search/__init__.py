"""SubsetSearch: candidates, folds, tuning, the cache and parallel execution."""
