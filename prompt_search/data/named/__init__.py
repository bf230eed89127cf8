"""The public data sets, which are asked for by name."""
