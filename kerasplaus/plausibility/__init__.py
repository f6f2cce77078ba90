"""The heuristic, metrics, faithfulness and the study: arrays in, numbers out."""
