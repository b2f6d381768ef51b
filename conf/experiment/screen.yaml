# @package _global_
# For a second opinion: the default selector beside three quick ones that work in other ways, each
# under both families of model.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      selector: auto,forest,lasso,mrmr
