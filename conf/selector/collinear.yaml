# Drops a feature that repeats one already kept; stronger relations to the target stay.
_target_: harness.selectors.CollinearSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
threshold: null  # |r| at which a feature goes; 0.9 if only k is given
method: pearson  # or spearman
