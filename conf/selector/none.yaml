# Every usable feature.
_target_: harness.selectors.NoSelector
