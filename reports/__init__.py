"""The run record, and its views: HTML, terminal and CSV. Nothing here computes a score."""
