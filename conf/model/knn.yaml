# Nearest neighbours.
regression:
  _target_: sklearn.neighbors.KNeighborsRegressor
classification:
  _target_: sklearn.neighbors.KNeighborsClassifier
n_neighbors: 5
space:
  n_neighbors: {low: 1, high: 30, log: true}
  weights: [uniform, distance]
