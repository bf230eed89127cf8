"""The paper's tables, declared over the public functions."""
