# scikit-learn downloads this one on first use.
source: california
