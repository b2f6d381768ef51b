# @package _global_
# For when you do not know what to try: a few strong selectors, by a linear and a tree model.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selector: forest,rfe,lasso
      model: linear,forest
