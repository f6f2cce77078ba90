"""The model folder: export, load, and the object that predicts and explains."""
