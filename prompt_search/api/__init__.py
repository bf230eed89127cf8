"""The public functions, a module for each. They import torch only after checking their input."""
