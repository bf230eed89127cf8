"""Tasks: labelled data with its metric, how it is read, and how it is divided."""
