"""A Keras model that someone built, as a classifier."""
