"""From a recipe and a task to per-item outputs, and from those to a score with its interval."""
