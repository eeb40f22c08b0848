"""Runs a model over the columns of a table."""
