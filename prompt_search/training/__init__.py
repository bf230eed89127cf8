"""A training run: what is trained, its dev scores, its time, and its record."""
