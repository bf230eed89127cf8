"""Labelled data with its metric, and the statistics that need nothing more."""
