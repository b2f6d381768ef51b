# A support vector machine with a radial kernel. For classes it gives no probabilities.
regression:
  _target_: harness.models.svm.ScaledSVR
classification:
  _target_: sklearn.svm.SVC
C: 1.0
space:
  C: {low: 0.03, high: 100.0, log: true}
  gamma: {low: 0.0001, high: 1.0, log: true}
