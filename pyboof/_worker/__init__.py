"""One process of a PythonWorkers. The Java package pyboof.internal.workers is the other end."""
