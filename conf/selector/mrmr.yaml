# Minimum redundancy, maximum relevance.
_target_: harness.selectors.MRMRSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
