# @package _global_
# The ENERGY STAR Score of New York buildings. See docs/studies.md for the data.
defaults:
  - override /dataset: file
  - override /transforms: log
  - override /selector: collinear
  - override /model: sklearn_boosting
  - override /validation: holdout

seed: 42
dataset:
  target: ENERGY STAR Score
  filter:
    - {column: "Site EUI (kBtu/ft²)", within_iqr: 3}
  # Of the text columns, the study uses Borough and Largest Property Use Type alone.
  drop:
    - Parent Property*
    - "*BBL*"
    - "*(BIN)"
    - Address*
    - Postal Code
    - Street*
    - Primary Property Type*
    - List of All*
    - 2nd Largest Property Use Type
    - 3rd Largest Property Use Type
    - Metered Areas*
    - Release Date
    - Water Required?
    - DOF Benchmarking Submission Status
transforms:
  max_missing: 0.5
  flag_blanks: false
  find_codes: false
selector:
  threshold: 0.6
validation:
  test_size: 0.3
search:
  pick: best
