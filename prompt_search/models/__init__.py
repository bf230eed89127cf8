"""The model that users hold, and how one is opened."""
