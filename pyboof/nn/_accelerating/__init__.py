"""Has onnxruntime do the work of DeepBoof layers, and stand in for one."""
