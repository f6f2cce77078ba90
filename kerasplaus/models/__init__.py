"""The NLI model, the views of it that share its weights, and batching."""
