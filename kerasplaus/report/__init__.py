"""A result as words, tables, figures and a page."""
