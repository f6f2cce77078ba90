"""The model that users hold: the one class, each kind of model, and the ways to get one and apply it."""
