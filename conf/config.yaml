defaults:
  - _self_
  - dataset: diabetes
  - transforms: standard
  - selector: forest
  - model: linear
  - search: grid
  - validation: kfold
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
metric: auto    # mae for regression, roc_auc for two classes, balanced_accuracy for more
n_jobs: -1      # cores to use; the result is the same for any number
report: true    # draw report.html
cache: true     # keep finished work in outputs/.cache, so that the same command resumes
cache_gb: 2     # the least recently used entries beyond this size are deleted
cluster: null   # the address of a Dask scheduler

hydra:
  job:
    name: harness
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}_${hydra.runtime.choices.selector}_${unique:}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}_sweep_${unique:}
  output_subdir: null  # the run folder has its own config.yaml
  callbacks:
    sweep:
      _target_: harness.cli.launch.SweepWatcher
