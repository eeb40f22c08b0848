"""Writing: what `save` takes, and replacing a file in one step."""
