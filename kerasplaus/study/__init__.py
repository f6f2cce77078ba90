"""The steps of `score` and `compare`, their result, and its saved form."""
