"""Values between Java and Python. The Java package pyboof.internal.values is the other end."""
