"""Pairs, tokens and word vectors, and the files that they come from."""
