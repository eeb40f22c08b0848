"""DeepBoof layers: building them, writing them in Python, and running a sequence."""
