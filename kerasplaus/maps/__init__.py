"""What a classifier is, and every map that needs no more than that."""
