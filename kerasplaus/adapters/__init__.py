"""Models from elsewhere, each as a classifier: a function, a Keras model, a transformer."""
