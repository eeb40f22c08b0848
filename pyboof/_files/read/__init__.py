"""Reading: finding a data set's files, streaming their rows, and joining those."""
