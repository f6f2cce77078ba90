"""The models that `fit` makes, as classifiers."""
