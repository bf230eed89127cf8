"""Text to vectors. Importing this package, its errors or its recipes does not import torch."""
