# A seeded random order: a yardstick.
_target_: harness.selectors.RandomSelector
k: null          # one value or a list to sweep; with no cut given, about ten are swept
fraction: null
