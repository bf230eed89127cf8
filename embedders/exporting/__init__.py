"""A model for other runtimes: stock sentence-transformers, or onnxruntime."""
