"""Maps of a model other than its attention, and what it predicts when its attention is replaced."""
