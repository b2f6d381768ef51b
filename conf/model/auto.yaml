# A tuned linear model and a booster, judged together. A key that only one of these two files
# takes, such as model.alpha or model.max_depth, chooses that file's model alone.
defaults:
  - linear@linear
  - boosting@boosting
