"""`score`, `compare` and `describe`, their steps, and the folder that `score` leaves."""
