# A seeded table whose planted columns can be told by their names.
source: synthetic
rows: 500
features: 30
informative: 5  # 0 gives pure noise
classes: 0      # 0 for regression
noise: 1.0
seed: 0
