"""Building ONNX graphs and running them: kernels, sessions and worker threads."""
