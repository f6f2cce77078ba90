"""The shipped models and the bundled word vectors. Data only."""
