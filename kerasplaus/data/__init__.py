"""Examples and words, in memory."""
