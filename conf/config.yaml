defaults:
  - _self_
  - dataset: diabetes
  - transforms: standard
  - selector: auto
  - model: auto
  - search: grid
  - validation: kfold
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
metric: auto    # suits the target: mae, roc_auc, balanced_accuracy, poisson, tweedie or c_index
fdr: auto       # the false discovery rate for needed columns: 0.1 under selector=auto or fdr, else off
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
      on_start: ${begin_sweep:}
