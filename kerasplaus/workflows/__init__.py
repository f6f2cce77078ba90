"""Each command as one Python function."""
