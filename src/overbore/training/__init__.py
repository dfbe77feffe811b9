"""Networks and their training: the only package that imports torch. It writes ONNX."""
