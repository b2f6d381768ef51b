# Bundled with scikit-learn. Every key of file.yaml applies, and a path replaces the source.
source: diabetes
