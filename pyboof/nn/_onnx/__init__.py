"""ONNX models: reading, running and writing them. Nothing here needs a JVM."""
