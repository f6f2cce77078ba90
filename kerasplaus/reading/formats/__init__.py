"""From bytes to records, one module a file format."""
