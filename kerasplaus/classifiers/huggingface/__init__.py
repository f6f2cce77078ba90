"""A Hugging Face model as a classifier: one with a classifier's head, or one that answers a prompt."""
